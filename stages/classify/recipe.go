package classify

import (
	"cmp"

	"shoal/internal/spec"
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
	// Budget is the nanoseconds that boosting may take for a row.
	Budget float64 `json:"budget,omitempty"`
}

// member is one of the learners that a model averages. One of its last four fields is set.
type member struct {
	recipe
	Weight float64 `json:"weight"`
	// Power, unless 0, sharpens the probabilities. Those of a forest are too timid where there are many classes.
	Power      float64     `json:"power,omitempty"`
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
	case spec.LearnerForest:
		m.Forest = fitExtraTrees(d)
	case spec.LearnerKNN:
		m.Neighbours = fitNeighbours(d, r.View, r.Weighted)
	case spec.LearnerSVM:
		m.Machine = fitMachine(d, r.View, r.Degree, r.C)
	default:
		m.Boosted = fitBoosting(d, cmp.Or(r.Budget, boostingBudget(Options{})))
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

// boostingBudget leaves a little of the time for other learners.
func boostingBudget(o Options) float64 { return 0.85 * float64(o.WithDefaults().Budget.Nanoseconds()) }

// ladders lists a learner's settings. Each ladder is climbed for as long as the held-out loss falls.
func (d *dataset) ladders(learner string, o Options) (all [][]recipe) {
	switch learner {
	case spec.LearnerBoosting:
		return [][]recipe{{{Learner: learner, Budget: boostingBudget(o)}}}
	case spec.LearnerKNN:
		for _, v := range []view{standard, compressed} {
			all = append(all, []recipe{{Learner: learner, View: v, Weighted: true}, {Learner: learner, View: v}})
		}
		return all
	case spec.LearnerSVM:
		views := []view{both}
		if o.Degree > 1 {
			views = []view{standard, compressed}
		}
		for _, v := range views {
			var ladder []recipe
			for c := 1.0; c < 1e5; c *= 4 {
				ladder = append(ladder, recipe{Learner: learner, View: v, Degree: o.Degree, C: c / d.totalWeight})
			}
			all = append(all, ladder)
		}
		return all
	}
	return [][]recipe{{{Learner: learner}}}
}
