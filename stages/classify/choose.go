package classify

import (
	"cmp"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/spec"
)

const (
	// choiceRows bounds the rows on which learners and their settings are compared.
	choiceRows = 6000
	// deepRows is how many rows it takes for deep boosted trees to be worth trying.
	deepRows = 5000
	// A further setting, a further learner and the use of the whole time budget must each save these shares of the held-out loss.
	settingPrice, learnerPrice, budgetPrice = 0.01, 0.02, 0.1
	// negligibleLoss keeps those shares meaningful where the classes are easy.
	negligibleLoss = 0.002
)

// recipe is a learner with its settings.
type recipe struct {
	Learner string `json:"learner"`
	View    view   `json:"view,omitempty"`
	// Weighted stretches KNN's columns by their relevance.
	Weighted bool `json:"weighted,omitempty"`
	// C is the SVM's price of slack.
	C      float64 `json:"c,omitempty"`
	Degree int     `json:"degree,omitempty"`
	Depth  int     `json:"depth,omitempty"`
}

// member is one of the learners that a model averages. One of its last four fields is set.
type member struct {
	recipe
	Weight     float64     `json:"weight"`
	Forest     forest      `json:"forest,omitempty"`
	Boosted    boosted     `json:"boosted,omitempty"`
	Neighbours *neighbours `json:"neighbours,omitempty"`
	Machine    *machine    `json:"machine,omitempty"`
}

func (r recipe) fit(d *dataset) member {
	m := member{recipe: r, Weight: 1}
	switch r.Learner {
	case spec.LearnerTree:
		m.Forest = fitTrees(d)
	case spec.LearnerPART:
		m.Forest = fitRules(d)
	case spec.LearnerKNN:
		m.Neighbours = fitNeighbours(d, r.View, r.Weighted)
	case spec.LearnerSVM:
		m.Machine = fitMachine(d, r.View, r.Degree, r.C)
	default:
		m.Boosted = fitBoosting(d, r.Depth)
	}
	return m
}

func (m member) ensemble() ensemble {
	switch {
	case m.Neighbours != nil:
		return m.Neighbours
	case m.Machine != nil:
		return m.Machine
	case m.Boosted != nil:
		return m.Boosted
	}
	return m.Forest
}

// ladders lists a learner's settings. Each ladder is climbed for as long as the held-out loss falls.
func ladders(learner string, d *dataset, degree int) (all [][]recipe) {
	switch learner {
	case spec.LearnerBoosting:
		ladder := []recipe{{Learner: learner, Depth: 4}}
		if d.Len() >= deepRows {
			ladder = append(ladder, recipe{Learner: learner, Depth: 7})
		}
		return [][]recipe{ladder}
	case spec.LearnerKNN:
		for _, v := range []view{standard, compressed} {
			all = append(all, []recipe{{Learner: learner, View: v, Weighted: true}, {Learner: learner, View: v}})
		}
		return all
	case spec.LearnerSVM:
		views := []view{both}
		if degree > 1 {
			views = []view{standard, compressed}
		}
		for _, v := range views {
			var ladder []recipe
			for c := 1.0; c < 1e5; c *= 4 {
				ladder = append(ladder, recipe{Learner: learner, View: v, Degree: degree, C: c / d.totalWeight})
			}
			all = append(all, ladder)
		}
		return all
	}
	return [][]recipe{{{Learner: learner}}}
}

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
	return blend{[]member{m}, probabilities, d.brier(probabilities), m.ensemble().nanoseconds(d.shape())}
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

// choose fits the learner that the options name with its best settings or, for auto, the best average within the budget.
func (d *dataset) choose(o Options) blend {
	trial := d.sample(choiceRows)
	var best blend
	if o.Learner == spec.LearnerAuto {
		best = trial.combine(trial.tuneAll(d.Len(), o), float64(o.Budget.Nanoseconds()))
	} else {
		best = trial.tune(o.Learner, o.Degree)
	}
	if trial != d {
		return d.refit(best.members)
	}
	return best
}

func (d *dataset) tune(learner string, degree int) (best blend) {
	for _, ladder := range ladders(learner, d, degree) {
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
		spec.LearnerBoosting: float64(len(d.bags)*boostingRounds*(d.classes-1)) * 2 * stepNanoseconds,
	}
	for _, learner := range spec.Learners[1:] {
		if least[learner] > float64(o.Budget.Nanoseconds()) {
			continue
		}
		single := d.tune(learner, o.Degree)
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
			used := slices.ContainsFunc(best.members, func(m member) bool { return m.recipe == single.members[0].recipe })
			if used || best.nanoseconds+single.nanoseconds > budget {
				continue
			}
			for _, share := range []float64{0.15, 0.3, 0.5} {
				if wider := d.with(best, single, share); priced(wider) < priced(next) {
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
