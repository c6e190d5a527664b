package classify

import (
	"encoding/json"
	"fmt"

	"shoal/internal/num"
	"shoal/internal/spec"
)

// Model is a fitted classifier. It is immutable, and its JSON round-trips exactly.
type Model struct {
	// Columns are those of a row given to a Predictor, in order.
	Columns []string `json:"columns"`
	Classes []string `json:"classes"`
	// Learner names the learners that are averaged, joined by "+".
	Learner string `json:"learner"`
	// Costs is indexed by the actual class, then the predicted one.
	Costs [][]float64 `json:"costs"`
	// Importance is each column's share in telling the classes apart.
	Importance []float64 `json:"importance"`
	// Typical is indexed by class, then column: the mean in original units.
	Typical [][]float64 `json:"typical"`
	// Scores are those on held-out labels when the model was fitted.
	Scores Scores `json:"scores"`
	// Provisional is true when the labels came from a clustering, so that Scores only measure agreement with it.
	Provisional bool `json:"provisional,omitempty"`
	// Nanoseconds is the estimated time to classify one user.
	Nanoseconds float64 `json:"nanoseconds"`

	Bags    int      `json:"bags"`
	Members []member `json:"members"`
	Memory  memory   `json:"memory,omitzero"`
}

func (m *Model) shape() shape { return shape{len(m.Columns), len(m.Classes), m.Bags} }

// UnmarshalJSON refuses a model that has been damaged or edited out of shape.
func (m *Model) UnmarshalJSON(text []byte) error {
	type plain Model
	if err := json.Unmarshal(text, (*plain)(m)); err != nil {
		return err
	}
	if err := m.check(); err != nil {
		return fmt.Errorf("the classifier is damaged: %w; export the model again", err)
	}
	return nil
}

func (m *Model) check() error {
	s := m.shape()
	sized := s.columns > 0 && s.classes >= 2 && s.classes <= spec.MaxClasses && s.bags >= 1 && len(m.Members) > 0
	described := len(m.Importance) == s.columns && isGrid(m.Typical, s.classes, s.columns) && m.Scores.fits(s.classes)
	if !sized || !described || !isGrid(m.Costs, s.classes, s.classes) || !m.Memory.fits(s) {
		return errShape
	}
	for _, member := range m.Members {
		if err := member.ensemble().check(s); err != nil {
			return err
		}
	}
	return nil
}

func (s Scores) fits(classes int) bool {
	return isGrid(s.Confusion, classes, classes) && isGrid([][]float64{s.Recall, s.Precision, s.F}, 3, classes)
}

// Predictor applies a model without allocating. Each goroutine needs its own.
type Predictor struct {
	model   *Model
	baggers []bagger
	bags    []int
	// single holds one member's probabilities.
	single, probabilities []float64
}

// NewPredictor is cheap: it allocates only scratch space.
func (m *Model) NewPredictor() *Predictor {
	p := &Predictor{model: m, bags: num.Sequence[int](m.Bags)}
	p.single, p.probabilities = make([]float64, len(m.Classes)), make([]float64, len(m.Classes))
	for _, member := range m.Members {
		p.baggers = append(p.baggers, newBagger(member.ensemble(), m.shape()))
	}
	return p
}

// NewBagPredictor applies only the fits to one bootstrap sample, which shows how much the classes depend on the sample.
func (m *Model) NewBagPredictor(bag int) *Predictor {
	p := m.NewPredictor()
	p.bags = p.bags[bag : bag+1]
	return p
}

// Probabilities returns each class's probability for a row of the model's Columns. The next call overwrites them.
func (p *Predictor) Probabilities(row []float32) []float64 {
	clear(p.probabilities)
	for i, b := range p.baggers {
		m := &p.model.Members[i]
		b.average(p.single, row, p.bags)
		raise(p.single, m.Power)
		for class, probability := range p.single {
			p.probabilities[class] += m.Weight * probability
		}
	}
	return p.probabilities
}

// Latest returns the probabilities of the row last given.
func (p *Predictor) Latest() []float64 { return p.probabilities }

// Classify returns the index in Classes of the class with the least risk. A user who has a class
// (current is not -1) keeps it unless the best one's risk is lower by the share margin.
func (p *Predictor) Classify(row []float32, current int, margin float64) int {
	probabilities := p.Probabilities(row)
	best := LeastRisk(probabilities, p.model.Costs)
	if current >= 0 && risk(probabilities, p.model.Costs, best) >= (1-margin)*risk(probabilities, p.model.Costs, current) {
		return current
	}
	return best
}

// ProbabilitiesOf returns the class probabilities of every row of t, whose columns it matches by name.
func (m *Model) ProbabilitiesOf(t Table) [][]float64 {
	t = t.Align(m.Columns)
	all := grid[float64](t.Len(), len(m.Classes))
	num.ParallelRanges(t.Len(), func(from, to int) {
		p := m.NewPredictor()
		for i := from; i < to; i++ {
			copy(all[i], p.Probabilities(t.Row(i)))
		}
	})
	return all
}
