package method

import (
	"math"

	"shoal/internal/num"
	"shoal/stages/feature"
	"shoal/stages/prepare"
)

// bandColumns are the features of bands, as the schema has them.
type bandColumns []feature.Column

func (c bandColumns) Original(v *feature.Values, column int) float64 {
	if c[column].Kind != feature.Number {
		return math.NaN()
	}
	return v.Numbers[c[column].Index]
}

func (bands) Bind(b Binding) (Chooser, error) {
	p, schema := b.Part, b.Schema
	kinds := []feature.Kind{feature.Number}
	if p.Bands.Rules != nil {
		kinds = append(kinds, feature.Text, feature.Vector)
	}
	var columns bandColumns
	for _, name := range p.Bands.Features {
		if err := prepare.Need(schema, name, kinds...); err != nil {
			return nil, err
		}
		column, _ := schema.Find(name)
		columns = append(columns, column)
	}
	if p.Bands.Rules == nil {
		return &grid{columns, p.Bands.Edges}, nil
	}
	return newRules(b, columns)
}

// grid puts a user in the cell given by each feature's bin. A user who lacks a feature has none.
type grid struct {
	bandColumns
	edges [][]float64
}

func (g *grid) Choose(_ []byte, v *feature.Values, _ int) int {
	cell := 0
	for j, edges := range g.edges {
		x := g.Original(v, j)
		if math.IsNaN(x) {
			return None
		}
		cell = cell*(len(edges)+1) + num.Bin(edges, x)
	}
	return cell
}

// Explain gives the features whose bin changed.
func (g *grid) Explain(r *Ranking, _ *feature.Values, from, to int) {
	stride := 1
	for _, edges := range g.edges {
		stride *= len(edges) + 1
	}
	for j, edges := range g.edges {
		bins := len(edges) + 1
		stride /= bins
		if from == None {
			r.Offer(j, 1)
		} else if steps := to/stride%bins - from/stride%bins; steps != 0 {
			r.Offer(j, math.Abs(float64(steps)))
		}
	}
}

func (*grid) Decisive(*feature.Values, int, int) bool { return false }
