package assign

import (
	"math"

	"shoal/stages/classify"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// classes puts a user in the class with the least risk.
type classes struct {
	part      *boundPart
	encoder   *prepare.Encoder
	predictor *classify.Predictor
	margin    float64
	// row is in the classifier's order of columns; sources holds the place of each in a prepared row.
	row     []float32
	sources []int
}

func newClasses(p *boundPart, encoder *prepare.Encoder, margin float64) *classes {
	m := p.Classifier.Model
	return &classes{p, encoder, m.NewPredictor(), margin, make([]float32, len(m.Columns)), p.Space.Find(m.Columns)}
}

func (c *classes) choose(v *feature.Values, current int) int {
	prepared := c.encoder.Columns(v).Value
	for i, source := range c.sources {
		c.row[i] = prepared[source]
	}
	return c.predictor.Classify(c.row, current, c.margin)
}

// explain weighs each column by its importance, and by how much nearer the user is to the new class than to the old.
func (c *classes) explain(r *ranking, v *feature.Values, from, to int) {
	row := c.encoder.Columns(v).Value
	for i, importance := range c.part.Classifier.Model.Importance {
		j := c.sources[i]
		x := float64(row[j])
		if importance == 0 || math.IsNaN(x) {
			continue
		}
		near, far := math.Abs(x-c.part.typicalOf(to, j)), math.Abs(x-c.part.typicalOf(from, j))
		if near+far > 0 {
			importance *= (far - near) / (far + near)
		}
		r.offer(j, importance)
	}
}

func (c *classes) original(v *feature.Values, column int) float64 {
	return c.encoder.Original(v, column)
}
