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
	switch {
	case p.Bands.Rules != nil:
		return newRules(b, columns)
	case b.Model.Segment(p.IDs[0]).Scores != nil:
		return newScores(b, columns), nil
	}
	return &grid{columns, p.Bands.Edges}, nil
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
	for j := range g.edges {
		if from == None {
			r.Offer(j, 1)
			continue
		}
		steps := g.bin(to, j) - g.bin(from, j)
		if steps != 0 {
			r.Offer(j, math.Abs(float64(steps)))
		}
	}
}

// bin returns a cell's bin for one feature.
func (g *grid) bin(cell, feature int) int {
	for _, edges := range g.edges[feature+1:] {
		cell /= len(edges) + 1
	}
	return cell % (len(g.edges[feature]) + 1)
}

func (*grid) Decisive(*feature.Values, int, int) int { return None }
