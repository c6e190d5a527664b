package predict

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/num"
	"shoal/internal/spec"
)

// Recipe identifies the settings of a prediction.
func Recipe(p *spec.Prediction) string {
	settings, _ := json.Marshal(p) // a Spec always marshals
	return strconv.FormatUint(xxhash.Sum64(settings), 16)
}

// Find returns the model that was fitted with a prediction's present settings, or nil.
func Find(models []*Model, p *spec.Prediction) *Model {
	for _, m := range models {
		if m != nil && m.Name == p.Name && m.Recipe == Recipe(p) {
			return m
		}
	}
	return nil
}

// Succeed returns next, unless it is nil or no different from old, so that users are not rescored for nothing.
func Succeed(old, next *Model) *Model {
	before, _ := json.Marshal(old)
	after, err := json.Marshal(next)
	if next == nil || err != nil || bytes.Equal(before, after) {
		return old
	}
	return next
}

// Fit returns the model for the latest cut-off. An error other than the context's says what the examples lack.
//
// It also fits the models of one, two and three horizons before, each from nothing later than its own cut-off.
// Their outcomes are known by now, so they show how predictions fare, and each tells the next how far to trust trees.
func Fit(ctx context.Context, e *Examples, seed uint64) (*Model, error) {
	num.Parallel(len(e.cutoffs), func(k int) {
		if ctx.Err() == nil {
			e.ready(k)
		}
	})
	models := make([]*Model, pastOrigins+1)
	num.Parallel(len(models), func(age int) {
		if ctx.Err() == nil {
			models[age] = e.fitAt(age*e.stride(), seed)
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if models[0] == nil {
		return nil, e.lack()
	}
	var past []Validation
	for age, m := range slices.Backward(models) {
		if m == nil {
			continue
		}
		if age < pastOrigins {
			e.shareOut(m, models[age+1], (age+1)*e.stride())
		}
		if age > 0 && age < pastOrigins {
			past = append(past, e.validate(m, age*e.stride()))
		}
	}
	models[0].Report = e.report(models[0], past)
	return models[0], nil
}

// ready fits the k-th cut-off's partner, and leaves out users with wild amounts. The partner is of its own day,
// so it comes before anyone is left out for what they did later.
func (e *Examples) ready(k int) {
	c := &e.cutoffs[k]
	if e.prediction.ChanceOf != nil {
		e.fitPartner(c)
		return
	}
	e.dropWild(c, func(i int) float64 { return float64(e.row(c, i)[meanAmount]) })
	e.fitPartner(c)
	if k >= e.stride() {
		e.dropWild(c, func(i int) float64 { return c.actual[i] })
	}
}

func (e *Examples) lack() error {
	const message = "there is too little history: it needs %d users with the outcome on two different days, or else " +
		"%d users whose next %d days have passed, %d of them with the outcome (%d users are known so far)"
	return fmt.Errorf(message, leastRepeaters, leastExamples, e.prediction.Days(), leastOutcomes, len(e.cutoffs[0].actual))
}

// fitAt returns the model for the k-th cut-off, or nil if too little was known then.
func (e *Examples) fitAt(k int, seed uint64) *Model {
	if k >= len(e.cutoffs) || len(e.cutoffs[k].actual) == 0 {
		return nil
	}
	m := &Model{
		Name:    e.prediction.Name,
		Recipe:  Recipe(e.prediction),
		Chance:  e.prediction.ChanceOf != nil,
		Horizon: e.prediction.Days(),
		Inputs:  e.inputs,
		Partner: e.cutoffs[k].partner,
	}
	ended := e.endedBy(k)
	partnered := slices.DeleteFunc(slices.Clone(ended), func(c *cutoff) bool { return c.partner == nil })
	if m.Partner != nil && len(partnered) > 0 {
		m.Trees = e.fitTrees(partnered, true, seed)
	} else {
		m.Trees = e.fitTrees(ended, false, seed)
		if m.Trees != nil {
			m.Partner = nil // the outcome hardly ever repeats
		}
	}
	switch {
	case m.Trees == nil && m.Partner == nil:
		return nil
	case m.Partner == nil:
		m.TreeShare = 1
	case m.Trees != nil:
		m.TreeShare = m.usualShare()
	}
	return m
}

// endedBy lists the cut-offs whose horizons had ended by the k-th, the latest first. It leaves out those
// at the very start of the history, when every user looks new.
func (e *Examples) endedBy(k int) (ended []*cutoff) {
	first := k + e.stride()
	for i := first; i < min(first+trainingCutoffs, len(e.cutoffs)); i++ {
		c := &e.cutoffs[i]
		if len(c.actual) > 0 && c.day-e.firstDay >= int32(e.prediction.Days()/cutoffsPerHorizon) {
			ended = append(ended, c)
		}
	}
	return ended
}

// usualShare is the trees' weight before any evidence. Trees rank users better, and the partner is steadier in amounts.
func (m *Model) usualShare() float64 {
	if m.Chance {
		return 0.7
	}
	return 0.5
}

// shareOut holds a contest between trees and partner on the outcomes of the k-th cut-off, and moves m's weights
// towards the winner, as far as the evidence goes. The contestants are those of the earlier model, which never
// saw those outcomes. Only if it lacks one does m have to judge itself, which counts for less.
func (e *Examples) shareOut(m, earlier *Model, k int) {
	if m.Trees == nil || m.Partner == nil {
		return
	}
	periodNoise := 0.002
	if earlier == nil || earlier.Trees == nil || earlier.Partner == nil {
		earlier, periodNoise = m, 0.02
	}
	c, row := &e.cutoffs[k], make([]float32, e.width())
	gaps, misses := make([]float64, len(c.actual)), make([]float64, len(c.actual))
	var gapSquares, products float64
	for i, actual := range c.actual {
		copy(row, e.row(c, i))
		byPartner, byTrees := earlier.answers(row)
		gaps[i], misses[i] = byTrees-byPartner, actual-byPartner
		gapSquares += gaps[i] * gaps[i]
		products += gaps[i] * misses[i]
	}
	if gapSquares == 0 {
		return
	}
	// The best share is a least-squares slope. It is uncertain through sampling (White's estimate), and because
	// one period differs from the next, which counts for more when the contestants are close.
	const priorVariance = 0.06
	best, variance := products/gapSquares, 0.0
	for i, gap := range gaps {
		miss := misses[i] - best*gap
		variance += miss * miss * (gap*gap/gapSquares + periodNoise) / gapSquares
	}
	share := m.usualShare() + (best-m.usualShare())*priorVariance/(priorVariance+variance)
	if !math.IsNaN(share) {
		m.TreeShare = math.Round(100*num.Clamp(share, 0, 1)) / 100
	}
}
