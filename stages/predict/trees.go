package predict

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/boost"
)

const (
	// Trees need so many users at the latest cut-off, and so many outcomes at all of them.
	leastExamples, leastOutcomes = 30, 5
	// fading is what a cut-off weighs beside the one after it.
	fading = 0.7
	// lean is the value of trees.Lean where there is a partner.
	lean = 0.5
)

// training is the examples of several cut-offs, in one table.
type training struct {
	rows             []float32
	targets, weights []float32
	// mean is that of the targets, and gains and losses are its parts above and below zero.
	mean, gains, losses float64
	weight              float64
	outcomes            int
}

func (e *Examples) gather(cutoffs []*cutoff) (t training) {
	weight := 1.0
	for _, c := range cutoffs {
		t.rows = append(t.rows, c.rows...)
		for _, actual := range c.actual {
			t.targets = append(t.targets, float32(actual))
			t.weights = append(t.weights, float32(weight))
			t.gains += weight * max(actual, 0)
			t.losses += weight * max(-actual, 0)
			t.weight += weight
			t.outcomes += num.OneIf(actual != 0)
		}
		weight *= fading
	}
	t.gains /= t.weight
	t.losses /= t.weight
	t.mean = t.gains - t.losses
	return t
}

// fitTrees returns nil if the cut-offs have too few examples.
func (e *Examples) fitTrees(cutoffs []*cutoff, partnered bool, seed uint64) *trees {
	if len(cutoffs) == 0 || len(cutoffs[0].actual) < leastExamples {
		return nil
	}
	t := e.gather(cutoffs)
	if t.outcomes < leastOutcomes {
		return nil
	}
	rows := slices.Chunk(t.rows, e.width())
	if !partnered {
		for row := range rows {
			row[partnerColumn] = float32(math.NaN())
		}
	}
	task := boost.Task{Weights: t.weights}
	var fitted *trees
	var hessian float64 // in all, before any tree
	switch {
	case e.prediction.ChanceOf != nil:
		fitted, task.Loss, hessian = t.asChances()
	case t.losses < t.gains/4:
		fitted, task.Loss, hessian = t.asAmounts()
		fitted.Lean = lean * num.Indicator(partnered)
	default:
		fitted, task.Loss, hessian = t.asBalances()
	}
	for row := range rows {
		task.Offsets = append(task.Offsets, fitted.offset(row))
	}
	// Small trees and short steps: the next horizon will differ from the last ones, so fine detail does not carry over.
	o := boost.Options{Rounds: 64, Rate: 0.1, Leaves: 8, Depth: 3}
	o.MinHessian = num.Clamp(hessian/100, 2, 12)
	if fitted.Link != logitLink {
		o.MinHessian *= 5
	}
	o.Ridge, o.Columns, o.Seed = o.MinHessian, (e.width()+1)/3, seed
	fitted.Sum = boost.Fit(boost.NewData(t.rows, e.width()), task, o)
	if fitted.Link == logLink {
		fitted.matchTotal(t, e.width())
	}
	return fitted
}

func (t training) asChances() (*trees, boost.Loss, float64) {
	rate := (t.mean*t.weight + 0.5) / (t.weight + 1)
	fitted := &trees{Link: logitLink, Start: math.Log(rate / (1 - rate)), Unit: 1}
	return fitted, boost.Logistic(t.targets), t.weight * rate * (1 - rate)
}

// asAmounts is for an outcome that is seldom negative, as spend is despite refunds.
func (t training) asAmounts() (*trees, boost.Loss, float64) {
	for i, target := range t.targets {
		t.targets[i] = max(target, 0) / float32(t.gains)
	}
	return &trees{Link: logLink, Unit: t.gains}, boost.Tweedie(t.targets), t.weight
}

// asBalances is for an outcome of either sign.
func (t training) asBalances() (*trees, boost.Loss, float64) {
	unit := t.gains + t.losses
	for i := range t.targets {
		t.targets[i] /= float32(unit)
	}
	return &trees{Link: identityLink, Start: t.mean / unit, Unit: unit}, boost.Squared(t.targets), t.weight
}

// matchTotal scales amounts so that they add up to the outcomes, refunds included. Tweedie's loss does not ensure that.
func (f *trees) matchTotal(t training, width int) {
	total := 0.0
	for i, weight := range t.weights {
		total += float64(weight) * f.answer(t.rows[i*width:][:width])
	}
	f.Start += math.Log(t.mean * t.weight / total)
}
