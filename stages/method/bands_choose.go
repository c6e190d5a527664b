package method

import (
	"fmt"
	"math"
	"time"

	"shoal/internal/num"
	"shoal/stages/feature"
	"shoal/stages/formula"
	"shoal/stages/prepare"
)

// bandColumns are the features of bands, as the schema has them.
type bandColumns []feature.Column

func (bandColumns) Decisive(*feature.Values, int, int) bool { return false }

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
		kinds = append(kinds, feature.Text)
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
	r := &rules{bandColumns: columns, env: formula.Env{Values: make([]formula.Value, len(columns))}}
	for _, when := range p.Bands.Rules {
		program, err := CompileRule(when, feature.Schema(columns))
		if err != nil {
			return nil, err
		}
		r.programs = append(r.programs, program)
	}
	return r, nil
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

// CompileRule compiles a band's condition over numbers and texts; its variables are indexed like them.
// An empty condition always holds.
func CompileRule(when string, columns feature.Schema) (*formula.Program, error) {
	variables := make([]formula.Variable, len(columns))
	for i, column := range columns {
		variables[i] = formula.Variable{Name: column.Name, Type: formula.Number}
		if column.Kind == feature.Text {
			variables[i].Type = formula.Text
		}
	}
	if when == "" {
		when = "true"
	}
	program, err := formula.Compile(when, variables, time.UTC)
	if err == nil && program.Type() != formula.Bool {
		return nil, fmt.Errorf("%q is not a condition; compare it with something, as in spend > 100", when)
	}
	return program, err
}

// rules puts a user in the first band whose condition holds.
type rules struct {
	bandColumns
	programs []*formula.Program
	env      formula.Env
}

func (r *rules) Choose(_ []byte, v *feature.Values, _ int) int {
	r.env.Reset()
	for j, column := range r.bandColumns {
		if value := &r.env.Values[j]; column.Kind == feature.Text {
			value.Text = append(value.Text[:0], v.Texts[column.Index]...)
		} else {
			value.Number = v.Numbers[column.Index]
		}
	}
	for i, program := range r.programs {
		if program.Bool(&r.env) {
			return i
		}
	}
	return None
}

// Explain gives the numbers of the rule that turned: the earlier of the two, which began or ceased to hold.
func (r *rules) Explain(best *Ranking, _ *feature.Values, from, to int) {
	if from != None {
		to = min(from, to)
	}
	for to > 0 && len(r.programs[to].Uses()) == 0 {
		to--
	}
	for _, j := range r.programs[to].Uses() {
		if r.bandColumns[j].Kind == feature.Number {
			best.Offer(j, 1)
		}
	}
}
