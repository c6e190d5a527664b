package method

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

// input is what a rule may say of an earlier segmentation.
type input struct {
	// scored lists the features that it gives quantile scores.
	scored  []string
	resolve func(name string) (ids []string, err error)
}

// scope lists the variables of a segmentation's rules: its columns, then its inputs' scores, then the user's id.
type scope struct {
	variables []formula.Variable
	scores    []score
}

// score is a variable that holds the user's score for one feature of an input.
type score struct{ variable, column, feature int }

func newScope(columns feature.Schema, inputs map[string]input) scope {
	var s scope
	for _, column := range columns {
		s.variables = append(s.variables, formula.VariableOf(column))
	}
	for c, column := range columns {
		in, isInput := inputs[column.Name]
		if !isInput {
			continue
		}
		s.variables[c].Type, s.variables[c].Resolve = formula.Segment, in.resolve
		if len(in.scored) == 1 {
			s.variables[c].Type = formula.Number
			s.scores = append(s.scores, score{variable: c, column: c})
		}
		for f, name := range in.scored {
			s.scores = append(s.scores, score{len(s.variables), c, f})
			s.variables = append(s.variables, formula.Variable{Name: column.Name + "." + name, Type: formula.Number})
		}
	}
	s.variables = append(s.variables, formula.Variable{Name: formula.UserVariable, Type: formula.Text})
	return s
}

// compile compiles a band's condition. An empty one always holds.
func (s scope) compile(when string) (*formula.Program, error) {
	program, err := formula.Compile(cmp.Or(when, "true"), s.variables, time.UTC)
	if err == nil && program.Type() != formula.Bool {
		return nil, fmt.Errorf("%q is not a condition; compare it with something, as in spend > 100", when)
	}
	return program, err
}

// reads reports whether a program reads a column, or a score from it.
func (s scope) reads(program *formula.Program, column int) bool {
	readsScore := func(sc score) bool { return sc.column == column && slices.Contains(program.Uses(), sc.variable) }
	return slices.Contains(program.Uses(), column) || slices.ContainsFunc(s.scores, readsScore)
}

// planRules compiles the rules, and takes the features and segmentations that they use for the plan's own.
func planRules(p *Plan) error {
	var names []string
	inputs := map[string]input{}
	for _, g := range p.earlier {
		names, inputs[g.Name] = append(names, g.Name), declaredInput(g)
	}
	columns := Widen(p.Base, names)
	s := newScope(columns, inputs)
	var programs []*formula.Program
	for _, rule := range p.Rules {
		program, err := s.compile(rule.When)
		if err != nil {
			return rule.Errorf("when", "rule %s: %w", rule.Name, err)
		}
		programs = append(programs, program)
	}
	var used []string
	for c, column := range columns {
		if slices.ContainsFunc(programs, func(program *formula.Program) bool { return s.reads(program, c) }) {
			used = append(used, column.Name)
		}
	}
	p.useInputs(used...)
	for _, name := range used {
		column, _ := p.Schema.Find(name)
		p.Columns = append(p.Columns, column)
	}
	return nil
}

// declaredInput knows an input from the spec alone. Where that names all of its segments, another name is an error.
func declaredInput(g *spec.Segmentation) input {
	names := slices.Concat(g.Names, g.Classes)
	for _, rule := range g.Rules {
		names = append(names, rule.Name)
	}
	in := input{resolve: func(name string) ([]string, error) {
		// Under split_by, a whole name has the part's before it, as in "prepaid: heavy".
		isWhole := func(label string) bool { return g.SplitBy != "" && strings.HasSuffix(name, ": "+label) }
		if names == nil || isID(name) || slices.Contains(names, name) || slices.ContainsFunc(names, isWhole) {
			return nil, nil
		}
		return nil, fmt.Errorf("%s has no segment named %q%s", g.Name, name, spec.Hint(name, names))
	}}
	if isScores(g) {
		in.scored = g.Features
	}
	return in
}

func isID(name string) bool {
	id, err := ParseID(name)
	return err == nil && id.String() == name
}

// fittedInput knows an input from its model, and calls unknown with each name that no segment has.
func fittedInput(m *Model, unknown func(name string)) input {
	in := input{resolve: func(name string) (ids []string, _ error) {
		for i := range m.Segments {
			if m.Segments[i].answersTo(name) {
				ids = append(ids, m.Segments[i].ID.String())
			}
		}
		if ids == nil {
			unknown(name)
		}
		return ids, nil
	}}
	if slices.ContainsFunc(m.Segments, func(s Segment) bool { return s.Scores != nil }) {
		in.scored = m.Parts[0].Columns()
	}
	return in
}

// answersTo leaves out a cluster's generated name, which may change at any refit.
func (s *Segment) answersTo(name string) bool {
	lasts := s.Named || !s.IsCluster()
	return name != "" && (name == s.ID.String() || name == s.Declared() || lasts && name == s.Name)
}

// remarkOnRules notes each name that no segment of an input has. It may be one that a person has yet to give.
func remarkOnRules(j *Job) {
	inputs := map[string]input{}
	for _, name := range j.Inputs {
		m := j.Earlier.Model(name)
		if m != nil {
			inputs[name] = fittedInput(m, func(unknown string) {
				j.Notef("no segment of %s has the name or id %q, so no user matches it; `shoal name` gives names",
					name, unknown)
			})
		}
	}
	s := newScope(j.Columns, inputs)
	for _, rule := range j.Rules {
		_, _ = s.compile(rule.When) // Only the notes are wanted: Plan has reported any error.
	}
}

// rules puts a user in the first band whose condition holds.
type rules struct {
	bandColumns
	scope    scope
	programs []*formula.Program
	env      formula.Env
	// scoresOf holds, for each column that is an input, the scores of each of its segments by id.
	scoresOf []map[string][]int
}

func newRules(b Binding, columns bandColumns) (*rules, error) {
	r := &rules{bandColumns: columns, scoresOf: make([]map[string][]int, len(columns))}
	inputs := map[string]input{}
	for c, column := range columns {
		i := slices.Index(b.Model.Inputs, column.Name)
		if i < 0 {
			continue
		}
		m := b.Inputs[i]
		if m == nil {
			// With no programs, nobody has a band until the input has a model.
			return &rules{bandColumns: columns, env: formula.Env{Values: make([]formula.Value, len(columns)+1)}}, nil
		}
		inputs[column.Name], r.scoresOf[c] = fittedInput(m, func(string) {}), map[string][]int{}
		for _, segment := range m.Segments {
			r.scoresOf[c][segment.ID.String()] = segment.Scores
		}
	}
	r.scope = newScope(feature.Schema(columns), inputs)
	r.env.Values = make([]formula.Value, len(r.scope.variables))
	for _, when := range b.Part.Bands.Rules {
		program, err := r.scope.compile(when)
		if err != nil {
			return nil, err
		}
		r.programs = append(r.programs, program)
	}
	return r, nil
}

func (r *rules) Choose(user []byte, v *feature.Values, _ int) int {
	r.env.Reset()
	values := r.env.Values
	for c, column := range r.bandColumns {
		values[c].Load(v, column)
	}
	for _, s := range r.scope.scores {
		scores := r.scoresOf[s.column][string(values[s.column].Text)]
		values[s.variable].Number = math.NaN()
		if s.feature < len(scores) {
			values[s.variable].Number = float64(scores[s.feature])
		}
	}
	values[len(values)-1].Text = user
	for i, program := range r.programs {
		if program.Bool(&r.env) {
			return i
		}
	}
	return None
}

func (*rules) Decisive(*feature.Values, int, int) int { return None }

// Explain gives the numbers of the rule that turned: the earlier of the two, which began or ceased to hold.
func (r *rules) Explain(best *Ranking, _ *feature.Values, from, to int) {
	if from != None {
		to = min(from, to)
	}
	if to >= len(r.programs) {
		return // An input has no model.
	}
	for to > 0 && len(r.programs[to].Uses()) == 0 {
		to--
	}
	for _, c := range r.programs[to].Uses() {
		if c < len(r.bandColumns) && r.bandColumns[c].Kind == feature.Number {
			best.Offer(c, 1)
		}
	}
}
