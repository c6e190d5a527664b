package method

import (
	"math"

	"shoal/stages/classify"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// classes puts a user in the class with the least risk.
type classes struct {
	binding   Binding
	encoder   *prepare.Encoder
	predictor *classify.Predictor
	margin    float64
	// row is in the classifier's order of columns; sources holds the place of each in a prepared row.
	row     []float32
	sources []int
}

func (classifier) Bind(b Binding) (Chooser, error) {
	m := b.Part.Classifier.Model
	encoder, err := b.Part.Space.Bind(b.Schema)
	return &classes{
		binding:   b,
		encoder:   encoder,
		predictor: m.NewPredictor(),
		margin:    b.Model.Margin,
		row:       make([]float32, len(m.Columns)),
		sources:   b.Part.Space.Find(m.Columns),
	}, err
}

func (c *classes) Choose(_ []byte, v *feature.Values, current int) int {
	prepared := c.encoder.Columns(v).Value
	for i, source := range c.sources {
		c.row[i] = prepared[source]
	}
	return c.predictor.Classify(c.row, current, c.margin)
}

func (c *classes) Probabilities() ([]string, []float64) {
	return c.binding.Part.Classifier.Model.Classes, c.predictor.Latest()
}

func (c *classes) Decisive(_ *feature.Values, from, to int) int {
	return onlyIf(c.predictor.Classify(c.row, from, decisiveMargin) == to, to)
}

// Explain weighs each column by its importance, and by how much nearer the user is to the new class than to the old.
func (c *classes) Explain(r *Ranking, v *feature.Values, from, to int) {
	row := c.encoder.Columns(v).Value
	for i, importance := range c.binding.Part.Classifier.Model.Importance {
		j := c.sources[i]
		x := float64(row[j])
		if importance == 0 || math.IsNaN(x) {
			continue
		}
		near, far := math.Abs(x-c.binding.Typical(to, j)), math.Abs(x-c.binding.Typical(from, j))
		if near+far > 0 {
			importance *= (far - near) / (far + near)
		}
		r.Offer(j, importance)
	}
}

func (c *classes) Original(v *feature.Values, column int) float64 {
	return c.encoder.Original(v, column)
}
