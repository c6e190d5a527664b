// Package evaluate measures classifiers on a table of labelled rows.
package evaluate

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/stages/classify"
)

// Result compares two ways of deciding from the same probabilities.
type Result struct {
	Learner string   `json:"learner"`
	Classes []string `json:"classes"`
	// Plain takes the most probable class, and CostSensitive the one of least risk.
	// Both are charged the costs of the model that made the decision, and are zero for rows with no labels.
	Plain         classify.Scores `json:"plain,omitzero"`
	CostSensitive classify.Scores `json:"cost_sensitive,omitzero"`
	// AUC is the mean of ClassAUC, over the classes that have one. It is absent for rows with no labels.
	AUC *float64 `json:"auc,omitempty"`
	// ClassAUC is the chance that a row of the class gets a higher probability of it than a row of another.
	// It is null for a class that has all of the rows, or none.
	ClassAUC []*float64 `json:"class_auc,omitempty"`
	// Models holds what was chosen in each fold.
	Models []Choice `json:"models"`

	// These hold the class and the probabilities of each row that has been scored.
	actual        []int
	probabilities [][]float64
}

// Choice is what a fit settled on, from its training rows alone.
type Choice struct {
	Learner     string      `json:"learner"`
	Costs       [][]float64 `json:"costs"`
	Nanoseconds float64     `json:"estimated_nanoseconds"`
}

func choiceOf(m *classify.Model) Choice { return Choice{m.Learner, m.Costs, m.Nanoseconds} }

// CrossValidate tests every row once, with a model that has seen no row of its user.
func CrossValidate(ctx context.Context, e classify.Examples, p Protocol) (*Result, error) {
	foldOf, err := assignFolds(e, p.Folds, random(p.Seed, "folds"))
	if err != nil {
		return nil, err
	}
	result, seeds := newResult(p), random(p.Seed, "fits")
	for fold := range p.Folds {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var train, test []int
		for row, its := range foldOf {
			if its == fold {
				test = append(test, row)
			} else {
				train = append(train, row)
			}
		}
		p.Seed = seeds.Uint64()
		model, err := Train(e.Pick(train), p)
		if err != nil {
			return nil, fmt.Errorf("fold %d of %d: %w", fold+1, p.Folds, err)
		}
		result.add(model, e.Pick(test))
		p.step()
	}
	result.rank()
	return result, nil
}

// Train resamples the examples as the protocol says, and fits a model to them.
func Train(e classify.Examples, p Protocol) (*classify.Model, error) {
	return classify.Fit(p.resample(e), p.Options)
}

// Test returns the model's class for each row and, if the rows have labels, their scores.
func Test(model *classify.Model, e classify.Examples, p Protocol) ([]string, *Result) {
	if e.Labels == nil {
		result := &Result{Learner: p.WithDefaults().Learner, Classes: p.Classes, Models: []Choice{choiceOf(model)}}
		return decide(model, e.Table), result
	}
	for _, label := range e.Labels {
		if !slices.Contains(p.Classes, label) {
			p.Classes = append(slices.Clip(p.Classes), label)
		}
	}
	result := newResult(p)
	labels := result.add(model, e)
	result.rank()
	return labels, result
}

func decide(model *classify.Model, t classify.Table) (labels []string) {
	for _, p := range model.ProbabilitiesOf(t) {
		labels = append(labels, model.Classes[classify.LeastRisk(p, model.Costs)])
	}
	return labels
}

func newResult(p Protocol) *Result {
	r := &Result{Learner: p.WithDefaults().Learner, Classes: p.Classes}
	r.Plain.Confusion = classify.NewConfusion(len(r.Classes))
	r.CostSensitive.Confusion = classify.NewConfusion(len(r.Classes))
	return r
}

// add scores a model, whose classes are the first of the result's, and returns its decisions.
func (r *Result) add(model *classify.Model, test classify.Examples) (labels []string) {
	r.Models = append(r.Models, choiceOf(model))
	for i, p := range model.ProbabilitiesOf(test.Table) {
		actual := slices.Index(r.Classes, test.Labels[i])
		decided := classify.LeastRisk(p, model.Costs)
		tally(&r.Plain, actual, floats.MaxIdx(p), model.Costs)
		tally(&r.CostSensitive, actual, decided, model.Costs)
		labels = append(labels, r.Classes[decided])
		r.actual, r.probabilities = append(r.actual, actual), append(r.probabilities, p)
	}
	r.Plain.Summarize()
	r.CostSensitive.Summarize()
	return labels
}

// rank works out the AUCs, once all rows have been added.
func (r *Result) rank() {
	var mean num.Moments
	r.ClassAUC = make([]*float64, len(r.Classes))
	scores, isMember := make([]float64, len(r.actual)), make([]bool, len(r.actual))
	for class := range r.Classes {
		for i, p := range r.probabilities {
			scores[i], isMember[i] = 0, r.actual[i] == class
			if class < len(p) {
				scores[i] = p[class]
			}
		}
		if slices.Contains(isMember, true) && slices.Contains(isMember, false) {
			r.ClassAUC[class] = new(classify.AUC(scores, isMember))
			mean.Add(*r.ClassAUC[class])
			r.AUC = &mean.Mean
		}
	}
}

func tally(s *classify.Scores, actual, predicted int, costs [][]float64) {
	s.Confusion[actual][predicted]++
	if actual < len(costs) {
		s.Cost += costs[actual][predicted]
	} else {
		s.Cost++ // a class that training never saw
	}
}

// assignFolds deals out whole users, largest first, each to the fold that has the least of their classes.
func assignFolds(e classify.Examples, folds int, random *rand.Rand) ([]int, error) {
	groups := shuffledGroups(e, random)
	if len(groups) < folds {
		return nil, FewerFolds.errorf("%d rows or groups cannot fill %d folds", len(groups), folds)
	}
	slices.SortStableFunc(groups, func(a, b []int) int { return cmp.Compare(len(b), len(a)) })
	held := map[string][]int{}
	sizes := make([]int, folds)
	for label := range rowsByLabel(e) {
		held[label] = make([]int, folds)
	}
	foldOf := make([]int, e.Len())
	crowding := make([]int, folds)
	for _, rows := range groups {
		clear(crowding)
		best := 0
		for fold := range crowding {
			for _, row := range rows {
				crowding[fold] += held[e.Labels[row]][fold]
			}
			if cmp.Or(crowding[fold]-crowding[best], sizes[fold]-sizes[best]) < 0 {
				best = fold
			}
		}
		for _, row := range rows {
			foldOf[row] = best
			held[e.Labels[row]][best]++
			sizes[best]++
		}
	}
	return foldOf, nil
}

// shuffledGroups returns each user's rows. Where there are no users, each row is one.
func shuffledGroups(e classify.Examples, random *rand.Rand) (groups [][]int) {
	groupOf := map[string]int{}
	for row := range e.Len() {
		if e.Users != nil {
			if group, ok := groupOf[e.Users[row]]; ok {
				groups[group] = append(groups[group], row)
				continue
			}
			groupOf[e.Users[row]] = len(groups)
		}
		groups = append(groups, []int{row})
	}
	num.Shuffle(groups, random)
	return groups
}
