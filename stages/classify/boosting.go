package classify

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/boost"
)

// The steps are long and few, because averaging the bags smooths them as a small learning rate would.
const (
	boostingRounds = 30
	boostingRate   = 0.4
	// boostingColumns is the least number of columns that a split may test; it gets a third of a wider table.
	boostingColumns = 4
	// boostingSample is about how many rows one tree is fitted to.
	boostingSample = 15_000
)

// boosted holds a sum of regression trees for each bag. With two classes, all trees score the second.
type boosted []*boost.Trees

func fitBoosting(d *dataset, depth int) boosted {
	var loss boost.Loss = boost.Softmax{Classes: d.classes, ClassOf: d.classOf}
	if d.classes == 2 {
		loss = boost.Logistic(asFloats(d.classOf))
	}
	b, data := make(boosted, len(d.bags)), d.boostingData()
	num.Parallel(len(b), func(bag int) {
		b[bag] = boost.Fit(data, boost.Task{Loss: loss, Weights: asFloats(d.bags[bag])}, boost.Options{
			Rounds:     boostingRounds,
			Rate:       boostingRate,
			Leaves:     1 << min(depth, 7),
			Depth:      depth,
			MinHessian: 0.5,
			Ridge:      1,
			Columns:    max(boostingColumns, len(d.Columns)/3),
			Sample:     boostingSample,
			Seed:       d.seed + uint64(bag),
		})
	})
	return b
}

func asFloats(counts []uint8) []float32 {
	floats := make([]float32, len(counts))
	for i, count := range counts {
		floats[i] = float32(count)
	}
	return floats
}

func (b boosted) newVoter(shape) voter { return &boostedVoter{boosted: b} }

func (b boosted) nanoseconds(s shape) (sum float64) {
	for _, trees := range b {
		sum += float64(trees.Tests())*stepNanoseconds + float64(s.classes)*logNanoseconds
	}
	return math.Round(sum)
}

func (b boosted) check(s shape) error {
	if len(b) != s.bags || slices.Contains(b, nil) {
		return errShape
	}
	for _, trees := range b {
		if err := trees.Check(s.columns); err != nil {
			return err
		}
	}
	return nil
}

type boostedVoter struct {
	boosted
	row []float32
}

func (v *boostedVoter) read(row []float32) { v.row = row }

func (v *boostedVoter) vote(bag int, probabilities []float64) {
	clear(probabilities)
	scored := probabilities
	if len(probabilities) == 2 {
		scored = probabilities[1:]
	}
	v.boosted[bag].Add(scored, v.row)
	softmax(probabilities)
}
