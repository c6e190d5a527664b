// Package boost fits gradient-boosted trees (Friedman, Annals of Statistics 29(5), 2001), for classifiers and
// predictions alike. It also owns the quantile bins and the tree nodes that the other tree learners share.
package boost

import (
	"math"
	"slices"

	"shoal/internal/num"
)

// Task is what to learn from a Data. Its slices have an entry for each row.
type Task struct {
	Loss Loss
	// Weights may be nil, for all 1. A row that weighs 0 is ignored.
	Weights []float32
	// Offsets may be nil. They are the scores that the trees correct, for a loss with one output.
	Offsets []float64
	// HeldOut may be nil. The rows that it marks are not learned from: they decide when to stop.
	HeldOut []bool
}

// Options shape the trees.
type Options struct {
	// Rounds is the most trees for each output.
	Rounds int
	// Patience is how many rounds may pass without a fall in the held-out loss.
	Patience int
	// Rate is the share of its Newton step that a leaf takes.
	Rate float64
	// Leaves and Depth bound each tree.
	Leaves, Depth int
	// MinHessian is the least total hessian of a leaf, and Ridge is added to it to shrink the step.
	MinHessian, Ridge float64
	// Columns is how many, drawn at random, each split may test. With 0 it is all of them.
	Columns int
	// Sample, unless 0, is about how many rows a tree is fitted to.
	Sample int
	Seed   uint64
}

// Fit returns the trees. The same arguments always give the same trees.
func Fit(data *Data, task Task, o Options) *Trees {
	trees, _ := FitAndJudge(data, task, o)
	return trees
}

// FitAndJudge also returns the total loss of the held-out rows.
func FitAndJudge(data *Data, task Task, o Options) (*Trees, float64) {
	f := newFit(data, task, o)
	trees := f.grower.trees
	bestRounds, bestLoss := 0, f.heldOutLoss()
	for round := 1; round <= o.Rounds; round++ {
		f.round()
		loss := f.heldOutLoss()
		if loss < bestLoss || len(f.heldOut) == 0 {
			bestRounds, bestLoss = round, loss
		} else if round-bestRounds >= o.Patience {
			break
		}
	}
	trees.truncate(bestRounds * task.Loss.outputs())
	trees.compile()
	return trees, bestLoss
}

// fit is the state of one call of Fit.
type fit struct {
	data   *Data
	task   Task
	grower *grower
	// Every row that weighs anything is either learned from or held out.
	learned, heldOut []int32
	// Each tree divides the learned rows into those that it is fitted to and the others.
	drawn, others []int32
	scores        [][]float64
	slopes        [][]slope
}

func newFit(data *Data, task Task, o Options) *fit {
	if task.Weights == nil {
		task.Weights = slices.Repeat([]float32{1}, data.Len())
	}
	f := &fit{data: data, task: task, grower: newGrower(data, o)}
	for row, weight := range task.Weights {
		switch {
		case weight == 0:
		case task.HeldOut != nil && task.HeldOut[row]:
			f.heldOut = append(f.heldOut, int32(row))
		default:
			f.learned = append(f.learned, int32(row))
		}
	}
	f.drawn, f.others = make([]int32, len(f.learned)), make([]int32, data.Len())
	for range task.Loss.outputs() {
		f.scores = append(f.scores, make([]float64, data.Len()))
		f.slopes = append(f.slopes, make([]slope, data.Len()))
	}
	copy(f.scores[0], task.Offsets)
	return f
}

// round adds one tree for each output.
func (f *fit) round() {
	f.task.Loss.differentiate(f.learned, f.task.Weights, f.scores, f.slopes)
	for output, scores := range f.scores {
		drawn, others := f.draw(f.slopes[output])
		f.grower.grow(drawn, append(others, f.heldOut...), f.slopes[output], scores)
	}
}

// draw samples rows with a chance that follows the size of their slope, and scales up the slopes of those drawn to
// make up for the rest (Ibragimov and Gusev, Minimal variance sampling, NeurIPS 2019).
func (f *fit) draw(slopes []slope) (drawn, others []int32) {
	wanted := f.grower.options.Sample
	if wanted == 0 {
		return append(f.drawn[:0], f.learned...), f.others[:0]
	}
	size := func(s slope) float32 { return float32(math.Abs(float64(s.gradient))) + s.hessian/4 }
	total := 1e-30
	for _, row := range f.learned {
		total += float64(size(slopes[row]))
	}
	chancePerSize := float32(float64(wanted) / total)
	state, taken := f.grower.random.Uint64(), 0
	for i, row := range f.learned {
		state = state*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
		s := slopes[row]
		chance := min(size(s)*chancePerSize+1e-9, 1)
		slopes[row] = slope{s.gradient / chance, s.hessian / chance}
		f.drawn[taken], f.others[i-taken] = row, row
		taken += num.OneIf(float32(state>>40) < chance*(1<<24))
	}
	return f.drawn[:taken], f.others[:len(f.learned)-taken]
}

func (f *fit) heldOutLoss() (loss float64) {
	for _, row := range f.heldOut {
		loss += float64(f.task.Weights[row]) * f.task.Loss.of(row, f.scores)
	}
	return loss
}
