package aggregate

import (
	"math"
	"slices"

	"shoal/internal/wire"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

// derived is a feature computed from other features.
type derived struct {
	program *formula.Program
	column  feature.Column
	// reads are the features that it reads, by position in the schema, and vectors those that it reads by entry.
	reads, vectors []int
}

// planFormulas orders the `expr` features so that each follows those that it reads.
func (p *Plan) planFormulas() error {
	for {
		var stuck error
		progress := false
		for i, f := range p.spec.Features {
			if p.schema[i].Name != "" {
				continue
			}
			program, err := formula.Compile(f.Expr, p.featureVariables(), p.zone)
			switch {
			case err != nil:
				// It may compile once the type of a feature that it reads is known.
				stuck = f.Errorf("expr", "feature %s: %w", f.Name, err)
			case !slices.ContainsFunc(p.featuresOf(program), func(used int) bool { return p.schema[used].Name == "" }):
				if err := p.addFormula(i, program); err != nil {
					return err
				}
				progress = true
			case stuck == nil:
				stuck = f.Errorf("expr", "feature %s: its expression leads round in a circle", f.Name)
			}
		}
		if !progress {
			return stuck
		}
	}
}

// featureVariables lists the features, and then the user's id.
func (p *Plan) featureVariables() []formula.Variable {
	var variables []formula.Variable
	for i, name := range p.spec.FeatureNames() {
		variable := formula.VariableOf(p.schema[i])
		variable.Name, variable.ByEntry = name, true
		variables = append(variables, variable)
	}
	return append(variables, formula.Variable{Name: formula.UserVariable, Type: formula.Text})
}

func (p *Plan) featuresOf(program *formula.Program) []int {
	return slices.DeleteFunc(slices.Clone(program.Uses()), func(used int) bool { return used == len(p.schema) })
}

func (p *Plan) addFormula(index int, program *formula.Program) error {
	d, kind := derived{program: program, reads: p.featuresOf(program), vectors: program.ByEntry()}, feature.Number
	if len(d.vectors) > 0 {
		kind = feature.Vector
	}
	if program.Type() == formula.Text {
		f := p.spec.Features[index]
		if kind == feature.Vector {
			return f.Errorf("expr", "feature %s: an expression over `by` features must give a number", f.Name)
		}
		kind = feature.Text
	}
	d.column = p.addColumn(index, kind)
	p.formulas = append(p.formulas, d)
	return nil
}

func (r *Row) evaluate(d *derived) {
	v := &r.values
	for _, used := range d.reads {
		r.env.Values[used].Load(v, r.plan.schema[used])
	}
	switch d.column.Kind {
	case feature.Number:
		v.Numbers[d.column.Index] = d.program.Number(&r.env)
	case feature.Text:
		v.Texts[d.column.Index] = wire.String(d.program.Text(&r.env))
	case feature.Vector:
		v.Vectors[d.column.Index] = r.evaluateEntries(v.Vectors[d.column.Index][:0], d)
	}
}

// evaluateEntries runs d for each key of the vectors that it reads. An absent entry counts as 0.
func (r *Row) evaluateEntries(dst []feature.Entry, d *derived) []feature.Entry {
	r.unread = r.unread[:0]
	for _, used := range d.vectors {
		r.unread = append(r.unread, r.values.Vectors[r.plan.schema[used].Index])
	}
	for {
		key := ""
		for _, rest := range r.unread {
			if len(rest) > 0 && (key == "" || rest[0].Key < key) {
				key = rest[0].Key
			}
		}
		if key == "" {
			return dst
		}
		for i, rest := range r.unread {
			r.env.Values[d.vectors[i]].Number = 0
			if len(rest) > 0 && rest[0].Key == key {
				r.env.Values[d.vectors[i]].Number, r.unread[i] = rest[0].Value, rest[1:]
			}
		}
		if value := d.program.Number(&r.env); !math.IsNaN(value) {
			dst = append(dst, feature.Entry{Key: key, Value: value})
		}
	}
}
