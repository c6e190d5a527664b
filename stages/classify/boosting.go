package classify

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/boost"
)

const (
	// The budget decides how many rounds there may be, between these.
	fewestRounds, mostRounds = 10, 120
	// boostingColumns is the least number of columns that a split may test; it gets half of a wider table.
	boostingColumns = 3
	// boostingSample is about how many rows one tree is fitted to, at most.
	boostingSample = 20_000
)

// treeSizes are tried in order, for as long as the held-out loss falls.
var treeSizes = []struct{ leaves, depth int }{{8, 4}, {32, 7}, {128, 11}}

// boosted holds a sum of regression trees for each bag. With two classes, all trees score the second.
type boosted []*boost.Trees

// fitBoosting takes up to about that many nanoseconds for a row. The size and number of trees that pay depend on
// the number of rows, so they are found afresh for each training set: on the first bag, by the rows that it lacks.
func fitBoosting(d *dataset, budget float64) boosted {
	pilot := d.boostingTask(0)
	pilot.HeldOut = make([]bool, d.Len())
	for i, draws := range d.bags[0] {
		if draws == 0 {
			pilot.HeldOut[i], pilot.Weights[i] = true, float32(d.weights[i])
		}
	}
	var best boost.Options
	leastLoss := math.Inf(1)
	for _, size := range treeSizes {
		o := d.boostingOptions(size.leaves, size.depth, budget)
		trees, loss := boost.FitAndJudge(d.boostingData(), pilot, o)
		if loss >= leastLoss*largerTreesMargin {
			break
		}
		// An average of bags overfits later than one bag does.
		o.Rounds = min(o.Rounds, max(fewestRounds, len(trees.Roots)/d.scoredClasses()*3/2))
		best, leastLoss = o, loss
	}
	b := make(boosted, len(d.bags))
	num.Parallel(len(b), func(bag int) {
		o := best
		o.Seed += uint64(bag)
		b[bag] = boost.Fit(d.boostingData(), d.boostingTask(bag), o)
	})
	return b
}

// largerTreesMargin lets larger trees do a little worse on one bag, since they gain more from being averaged.
const largerTreesMargin = 1.02

func (d *dataset) scoredClasses() int {
	if d.classes == 2 {
		return 1
	}
	return d.classes
}

func (d *dataset) boostingTask(bag int) boost.Task {
	task := boost.Task{Loss: boost.Softmax{Classes: d.classes, ClassOf: d.classOf}, Weights: asFloats(d.bags[bag])}
	if d.classes == 2 {
		task.Loss = boost.Logistic(asFloats(d.classOf))
	}
	return task
}

func (d *dataset) boostingOptions(leaves, depth int, budget float64) boost.Options {
	perRound := float64(len(d.bags)*d.scoredClasses()*(depth+1)) * stepNanoseconds
	rounds := num.Clamp(budget/perRound, fewestRounds, mostRounds)
	return boost.Options{
		Rounds:   int(rounds),
		Patience: 8,
		// The steps are long, because averaging the bags smooths them as a small rate would.
		Rate:       num.Clamp(12/rounds, 0.25, 0.6),
		Leaves:     leaves,
		Depth:      depth,
		MinHessian: 0.3,
		Ridge:      1,
		Columns:    max(boostingColumns, len(d.Columns)/2),
		Sample:     min(boostingSample, d.Len()),
		Seed:       d.seed,
	}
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
