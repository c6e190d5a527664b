// Package predict learns, from users' own pasts, the chance or the size of an outcome in the days to come.
//
// Examples hold users as they stood at several past cut-offs, with what each did next. Fit turns them into a Model,
// which averages boosted trees with a BG/NBD partner, and a Scorer applies it. Nothing is carried from one fit to the
// next, so a model depends only on the events up to its last cut-off.
package predict

import (
	"errors"
	"fmt"
	"math"

	"shoal/stages/boost"
	"shoal/stages/classify"
	"shoal/stages/feature"
)

// Model is a fitted prediction. It is immutable, and its JSON round-trips exactly.
type Model struct {
	Name string `json:"name"`
	// Recipe identifies the settings that the model was fitted with.
	Recipe string `json:"recipe"`
	// Chance is false for an expected amount.
	Chance  bool    `json:"chance,omitempty"`
	Horizon int     `json:"horizon"`
	Inputs  []Input `json:"inputs"`

	// Either Partner or Trees may be nil. TreeShare is the trees' weight in the average of the two.
	Partner   *partner `json:"partner,omitempty"`
	Trees     *trees   `json:"trees,omitempty"`
	TreeShare float64  `json:"tree_share"`

	Report *Report `json:"report"`
}

// trees is a boosted sum, and how to read its score.
type trees struct {
	Sum  *boost.Trees `json:"sum"`
	Link string       `json:"link"`
	// Start is the score before any tree, and Unit the amount that counts as 1.
	Start float64 `json:"start"`
	Unit  float64 `json:"unit"`
	// Lean is the power of the partner's answer by which an amount is multiplied. Trees alone cannot
	// give more than they have seen, so they would hold back the few users who matter most.
	Lean float64 `json:"lean,omitempty"`
}

// The values of trees.Link.
const (
	logitLink    = "logit"
	logLink      = "log"
	identityLink = "identity"
)

func (t *trees) offset(row []float32) float64 {
	if t.Lean == 0 {
		return t.Start
	}
	const floor = 0.01
	return t.Start + t.Lean*math.Log(floor+float64(row[partnerColumn])/t.Unit)
}

func (t *trees) answer(row []float32) float64 {
	score := t.offset(row) + t.Sum.Score(row)
	switch t.Link {
	case logitLink:
		return boost.Sigmoid(score)
	case logLink:
		return t.Unit * math.Exp(score)
	}
	return t.Unit * score
}

// answers returns those of the partner and of the trees. It writes the partner's into row.
func (m *Model) answers(row []float32) (byPartner, byTrees float64) {
	row[partnerColumn] = float32(math.NaN())
	if m.Partner != nil {
		row[partnerColumn] = m.Partner.answer(row, m.Chance, m.Horizon)
		byPartner = float64(row[partnerColumn])
	}
	if m.Trees != nil {
		byTrees = m.Trees.answer(row)
	}
	return byPartner, byTrees
}

func (m *Model) predict(row []float32) float64 {
	byPartner, byTrees := m.answers(row)
	return byPartner + m.TreeShare*(byTrees-byPartner)
}

// Scorer applies a model without allocating. Each goroutine needs its own.
type Scorer struct {
	model   *Model
	indexes []int
	row     []float32
}

// Bind finds the model's inputs among the features.
func (m *Model) Bind(schema feature.Schema) (*Scorer, error) {
	s := &Scorer{model: m, row: make([]float32, firstInput+len(m.Inputs))}
	if err := m.Check(); err != nil {
		return nil, fmt.Errorf("the model of %s is damaged: %w; export it again", m.Name, err)
	}
	for _, in := range m.Inputs {
		column, ok := schema.Find(in.Feature)
		if !ok || column.Kind == feature.Vector || in.Text != (column.Kind == feature.Text) {
			return nil, fmt.Errorf("the model of %s needs feature %s as it was when it was fitted", m.Name, in.Feature)
		}
		s.indexes = append(s.indexes, column.Index)
	}
	return s, nil
}

// Check reports whether a model that was read from a file is safe to use.
func (m *Model) Check() error {
	switch {
	case m == nil:
		return errors.New("it is empty")
	case m.Trees == nil && m.Partner == nil, m.Trees != nil && m.Trees.Sum == nil, m.Report == nil:
		return errors.New("a part is missing")
	case m.Trees != nil:
		return m.Trees.Sum.Check(firstInput + len(m.Inputs))
	}
	return nil
}

// Predict takes a user's features and the summary of their outcome. It gives six decimal places.
func (s *Scorer) Predict(v *feature.Values, summary []float64) float64 {
	for i, x := range summary {
		s.row[i] = classify.Cell(x)
	}
	for i, index := range s.indexes {
		s.row[firstInput+i] = s.model.Inputs[i].cell(v, index)
	}
	prediction := math.RoundToEven(s.model.predict(s.row)*1e6) / 1e6
	if math.IsInf(prediction, 0) {
		return math.NaN()
	}
	return prediction
}
