package aggregate

import (
	"slices"

	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

// planAggregate gives the index-th feature its cells and its place in a view.
func (p *Plan) planAggregate(index int, f *spec.Feature) error {
	op, err := findOperation(f)
	if err != nil {
		return err
	}
	src := p.sources[slices.Index(p.spec.SourceNames(), f.Source)]
	c, kind, err := p.planCell(src, f, op)
	if err != nil {
		return err
	}
	by := none
	switch {
	case op.Reduce != nil:
		by, c.input = c.input, none
	case f.By != "" && kind == feature.Text:
		return f.Errorf("by", "feature %s: `by` needs an operation that gives a number, and %s is text", f.Name, f.Of)
	case f.By != "":
		kind = feature.Vector
		by, err = p.planKey(src, f)
		if err != nil {
			return err
		}
	}

	periods := int32(f.Window.Periods)
	g := p.groupFor(src, units[f.Window.Unit], periods, by)
	read := &reading{feature: f, op: op, column: p.addColumn(index, kind), cell: g.share(c)}
	if op.divisor == byEvents {
		read.weight = g.share(c.counter())
	}
	v := p.viewFor(g, periods)
	v.readings = append(v.readings, read)
	if op.divisor == byActivePeriods && v.activity == nil {
		v.activity = p.activityGroups(g.unit, periods)
	}
	if p.isLabel(f) {
		p.labels = append(p.labels, labelCell{g, read.cell})
	}
	return nil
}

// activityGroups returns, for each source of activity, a group that has a bucket for each period with an event.
func (p *Plan) activityGroups(u unit, periods int32) []*group {
	var groups []*group
	for _, src := range p.sources {
		if src.timekeeps {
			groups = append(groups, p.groupFor(src, u, periods, none))
		}
	}
	return groups
}

// planKey returns the index of the source's text that the feature's `by` names.
func (p *Plan) planKey(src *source, f *spec.Feature) (int, error) {
	program, err := p.expression(src, f, "by", f.By)
	if err != nil {
		return none, err
	}
	if program.Type() != formula.Text {
		return none, f.Errorf("by", "feature %s: `by` needs text; give the field `type: text`", f.Name)
	}
	return src.shareText(f.By, program), nil
}

// planCell returns the cell that the feature reads, and the kind of value that it gives without `by`.
func (p *Plan) planCell(src *source, f *spec.Feature, op *Operation) (accumulator, feature.Kind, error) {
	c := accumulator{kind: op.cell, where: none, input: none, state: none, halfLife: float64(f.HalfLife.Microseconds())}
	switch {
	case op.State != nil:
		c.kind, c.state = summarising, p.shareState(op.State)
	case f.HalfLife > 0 && op.cell == counting:
		c.kind = decayingCount
	case f.HalfLife > 0:
		c.kind = decaying
	case f.Of == "" && op.cell == summing:
		c.kind = counting
	}
	if f.Where != "" {
		program, err := p.expression(src, f, "where", f.Where)
		if err != nil {
			return c, 0, err
		}
		if program.Type() != formula.Bool {
			return c, 0, f.Errorf("where", "feature %s: `where` must be true or false, such as amount > 0", f.Name)
		}
		c.where = src.conditions.share(f.Where, program)
	}
	if f.Of == "" {
		return c, feature.Number, nil
	}
	return p.planOperand(src, f, op, c)
}

func (p *Plan) planOperand(
	src *source, f *spec.Feature, op *Operation, c accumulator,
) (accumulator, feature.Kind, error) {
	program, err := p.expression(src, f, "of", f.Of)
	if err != nil {
		return c, 0, err
	}
	isText := program.Type() == formula.Text
	switch {
	case !isText && op.Of == Text:
		return c, 0, f.Errorf("of", "feature %s: %s needs text; give the field `type: text`", f.Name, f.Op)
	case !isText:
		c.input = src.numbers.share(f.Of, program)
		return c, feature.Number, nil
	case op.Of != Text && op.Of != NumberOrText:
		return c, 0, f.Errorf("of", "feature %s: %s needs a number, and %s is text", f.Name, f.Op, f.Of)
	}
	c.input = src.shareText(f.Of, program)
	switch {
	case op.State != nil:
		c.kind = summarisingText
		return c, feature.Number, nil
	case op.Reduce == nil:
		c.kind = op.textCell
	}
	return c, feature.Text, nil
}

func (p *Plan) shareState(state *State) int {
	if !slices.Contains(p.states, state) {
		p.states = append(p.states, state)
	}
	return slices.Index(p.states, state)
}

func (p *Plan) expression(src *source, f *spec.Feature, key, written string) (*formula.Program, error) {
	program, err := formula.Compile(written, src.decoder.Variables(), p.zone)
	if err != nil {
		return nil, f.Errorf(key, "feature %s: %w", f.Name, err)
	}
	return program, nil
}

// shareText returns the index of a text among the source's, and notes what separates its values.
func (s *source) shareText(written string, program *formula.Program) int {
	index := s.texts.share(written, program)
	if index == len(s.splits) {
		split := ""
		for _, slot := range program.Uses() {
			split = max(split, s.decoder.Variables()[slot].Split)
		}
		s.splits = append(s.splits, split)
	}
	return index
}

// counter is the cell that weighs the events which c sums.
func (c accumulator) counter() accumulator {
	if c.kind == decaying {
		c.kind = decayingCount
	} else {
		c.kind = counting
	}
	return c
}
