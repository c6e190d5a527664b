package classify

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/spec"
)

const (
	// choiceRows bounds the rows on which learners and their settings are compared.
	choiceRows = 6000
	// leaders is how many of the learners that did best on those rows are tried on all rows.
	leaders = 2
	// A further setting, a further learner and the use of the whole time budget must each save
	// these shares of the held-out loss.
	settingPrice, learnerPrice, budgetPrice = 0.01, 0.01, 0.03
	// negligibleLoss keeps those shares meaningful where the classes are easy.
	negligibleLoss = 0.002
)

// blend is a weighted average of fitted learners, with its out-of-bag probabilities.
type blend struct {
	members       []member
	probabilities [][]float64
	loss          float64
	nanoseconds   float64
}

func (d *dataset) try(r recipe) blend {
	m := r.fit(d)
	probabilities := d.outOfBag(m.ensemble())
	loss := d.brier(probabilities)
	if r.Learner == spec.LearnerForest {
		m.Power, probabilities, loss = d.calibratePower(probabilities)
	}
	return blend{[]member{m}, probabilities, loss, m.ensemble().nanoseconds(d.shape())}
}

// calibratePower returns the power that suits held-out probabilities best, with what it makes of them.
func (d *dataset) calibratePower(plain [][]float64) (power float64, probabilities [][]float64, loss float64) {
	probabilities, loss = plain, d.brier(plain)
	for _, higher := range []float64{1.25, 1.5, 2, 2.5, 3} {
		sharper := grid[float64](d.Len(), d.classes)
		for i, row := range sharper {
			copy(row, plain[i])
			raise(row, higher)
		}
		sharperLoss := d.brier(sharper)
		if sharperLoss >= loss {
			break
		}
		power, probabilities, loss = higher, sharper, sharperLoss
	}
	return power, probabilities, loss
}

// with returns the average of b and a single learner, which gets the given share.
func (d *dataset) with(b, single blend, share float64) blend {
	out := blend{slices.Clone(b.members), grid[float64](d.Len(), d.classes), 0, b.nanoseconds + single.nanoseconds}
	out.members = append(out.members, single.members[0])
	for i := range b.members {
		out.members[i].Weight *= 1 - share
	}
	out.members[len(b.members)].Weight = share
	for i, p := range out.probabilities {
		floats.ScaleTo(p, 1-share, b.probabilities[i])
		floats.AddScaled(p, share, single.probabilities[i])
	}
	out.loss = d.brier(out.probabilities)
	return out
}

// refit fits the members' recipes to d, keeping their weights.
func (d *dataset) refit(members []member) blend {
	b, total := d.try(members[0].recipe), members[0].Weight
	for _, m := range members[1:] {
		total += m.Weight
		b = d.with(b, d.try(m.recipe), m.Weight/total)
	}
	return b
}

// choose fits the learner that the options name with its best settings or, for auto, the best average within
// the budget. Settings are compared on a bounded sample.
func (d *dataset) choose(o Options) blend {
	trial := d.sample(choiceRows)
	if o.Learner != spec.LearnerAuto {
		best := trial.tune(o.Learner, o)
		if trial != d {
			return d.refit(best.members)
		}
		return best
	}
	budget := float64(o.Budget.Nanoseconds())
	singles := trial.tuneAll(d.Len(), o)
	best := trial.combine(singles, budget)
	if trial == d {
		return best
	}
	// Some learners gain more than others from further rows, so the leaders meet again on all of them.
	var finalists []blend
	for _, single := range singles {
		ahead := 0
		for _, other := range singles {
			ahead += num.OneIf(other.loss < single.loss)
		}
		if ahead < leaders || best.uses(single) {
			finalists = append(finalists, d.try(single.members[0].recipe))
		}
	}
	return d.combine(finalists, budget)
}

// uses reports whether a single learner is among b's members.
func (b blend) uses(single blend) bool {
	return slices.ContainsFunc(b.members, func(m member) bool { return m.recipe == single.members[0].recipe })
}

func (d *dataset) tune(learner string, o Options) (best blend) {
	for _, ladder := range d.ladders(learner, o) {
		top := d.try(ladder[0])
		for _, r := range ladder[1:] {
			next := d.try(r)
			if next.loss > top.loss*(1-settingPrice) {
				break
			}
			top = next
		}
		if best.members == nil || top.loss < best.loss {
			best = top
		}
	}
	return best
}

// tuneAll tunes each learner that could meet the budget once it is fitted to the given number of rows, fastest first.
func (d *dataset) tuneAll(rows int, o Options) (singles []blend) {
	search := searchNanoseconds(min(rows, maxReferences), len(d.Columns))
	least := map[string]float64{
		spec.LearnerKNN:      search,
		spec.LearnerBoosting: float64(len(d.bags)*fewestRounds*d.scoredClasses()) * 5 * stepNanoseconds,
	}
	for _, learner := range spec.Learners[1:] {
		if least[learner] > float64(o.Budget.Nanoseconds()) {
			continue
		}
		single := d.tune(learner, o)
		if learner == spec.LearnerKNN {
			single.nanoseconds += search - searchNanoseconds(d.Len(), len(d.Columns))
		}
		singles = append(singles, single)
	}
	slices.SortStableFunc(singles, func(a, b blend) int { return cmp.Compare(a.nanoseconds, b.nanoseconds) })
	return singles
}

// combine starts from the best single learner and adds others while that is worthwhile (Caruana et al.,
// ICML 2004). When nothing meets the budget, it returns the fastest.
func (d *dataset) combine(singles []blend, budget float64) blend {
	priced := func(b blend) float64 {
		return (b.loss + negligibleLoss) * (1 + learnerPrice*float64(len(b.members)) + budgetPrice*b.nanoseconds/budget)
	}
	best := singles[0]
	for _, single := range singles[1:] {
		if single.nanoseconds <= budget && priced(single) < priced(best) {
			best = single
		}
	}
	for {
		next := best
		for _, single := range singles {
			if best.uses(single) || best.nanoseconds+single.nanoseconds > budget {
				continue
			}
			for _, share := range []float64{0.15, 0.3, 0.5} {
				wider := d.with(best, single, share)
				if priced(wider) < priced(next) {
					next = wider
				}
			}
		}
		if len(next.members) == len(best.members) {
			return best
		}
		best = next
	}
}

// brier returns the squared error of probabilities, as it would be if the classes were of equal size.
// It ranks learners as the macro scores do, but is far steadier when a class has few examples.
func (d *dataset) brier(probabilities [][]float64) (loss float64) {
	balanced := make([]float64, d.classes)
	for i, p := range probabilities {
		normalize(floats.MulTo(balanced, p, d.balance))
		actual := d.classOf[i]
		balanced[actual]--
		loss += d.weights[i] * d.balance[actual] * floats.Dot(balanced, balanced)
	}
	return loss / d.totalWeight
}
