package classify

import (
	"errors"
	"math/rand/v2"
	"slices"

	"shoal/internal/spec"
)

// Options are a spec's classifier settings, whose zero values mean the defaults, and a seed.
type Options struct {
	spec.Classifier
	Seed uint64
}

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

	Nodes []node    `json:"nodes"`
	Roots [][]int32 `json:"roots"`
	Means []float64 `json:"means"`
}

// Scores judge predictions against true classes. The slices are indexed by class.
type Scores struct {
	// Confusion is indexed by the actual class, then the predicted one.
	Confusion   [][]int   `json:"confusion"`
	Recall      []float64 `json:"recall"`
	Precision   []float64 `json:"precision"`
	F           []float64 `json:"f"`
	MacroRecall float64   `json:"macro_recall"`
	MacroF      float64   `json:"macro_f"`
	Cost        float64   `json:"cost"`
}

// Fit trains a model.
func Fit(e Examples, o Options) (*Model, error) {
	o.Classifier = o.WithDefaults()
	m := &Model{Columns: e.Columns, Classes: o.Classes, Learner: spec.LearnerTree, Importance: make([]float64, len(e.Columns))}
	seen := slices.Compact(slices.Sorted(slices.Values(e.Labels)))
	if len(seen) < 2 {
		return nil, errors.New("the labels must cover at least two classes")
	}
	if m.Classes == nil {
		m.Classes = seen
	}
	c := &squaredError{binned: binTable(e.Table, maxBins), targets: make([]moment, e.Len()), minWeight: 2}
	for j := range e.Columns {
		c.candidates = append(c.candidates, j)
		m.Importance[j] = 1 / float64(len(e.Columns))
	}
	g, random := grower{binned: c.binned, criterion: c}, rand.New(rand.NewPCG(o.Seed, 0))
	for _, class := range m.Classes {
		typical, count := make([]float64, len(e.Columns)), 0.0
		for i, label := range e.Labels {
			c.targets[i] = moment{0, 1}
			if label == class {
				c.targets[i].sum = 1
				count++
				for j, x := range e.Row(i) {
					if !isMissing(x) {
						typical[j] += (float64(x) - typical[j]) / count
					}
				}
			}
		}
		var roots []int32
		for range o.Bags {
			rows := make([]int32, e.Len())
			for i := range rows {
				rows[i] = random.Int32N(int32(len(rows)))
			}
			roots = append(roots, g.grow(rows, 12))
		}
		var costs []float64
		for _, predicted := range m.Classes {
			costs = append(costs, o.Costs.Of(class, predicted))
		}
		m.Roots, m.Typical, m.Costs = append(m.Roots, roots), append(m.Typical, typical), append(m.Costs, costs)
	}
	m.Nodes, m.Means = g.nodes, c.answers
	return m, nil
}

// Predictor applies a model without allocating. Each goroutine needs its own.
type Predictor struct {
	model         *Model
	probabilities []float64
}

// NewPredictor is cheap: it allocates only scratch space.
func (m *Model) NewPredictor() *Predictor { return &Predictor{m, make([]float64, len(m.Classes))} }

// Probabilities returns each class's probability for a row of the model's Columns. The next call overwrites them.
func (p *Predictor) Probabilities(row []float32) []float64 {
	for class, roots := range p.model.Roots {
		p.probabilities[class] = 0
		for _, root := range roots {
			p.probabilities[class] += p.model.Means[descend(p.model.Nodes, root, row)] / float64(len(roots))
		}
	}
	return p.probabilities
}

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

// LeastRisk returns the class whose prediction has the least expected cost.
func LeastRisk(probabilities []float64, costs [][]float64) int {
	best, least := 0, risk(probabilities, costs, 0)
	for class := 1; class < len(probabilities); class++ {
		if r := risk(probabilities, costs, class); r < least {
			best, least = class, r
		}
	}
	return best
}

func risk(probabilities []float64, costs [][]float64, predicted int) (sum float64) {
	for actual, p := range probabilities {
		sum += p * costs[actual][predicted]
	}
	return sum
}
