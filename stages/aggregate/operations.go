package aggregate

import (
	"slices"

	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

var cellKinds = map[spec.Op]cellKind{
	spec.Count: counting, spec.Sum: summing, spec.Mean: summing, spec.PerPeriod: summing,
	spec.Min: least, spec.Max: greatest, spec.First: firstNumber, spec.Last: lastNumber,
	spec.DaysSinceFirst: earliest, spec.DaysSinceLast: latest, spec.PeriodsActive: seen,
}

// planAggregate gives the index-th feature its cells and its place in a view.
func (p *Plan) planAggregate(index int, f *spec.Feature) error {
	if err := checkModifiers(f); err != nil {
		return err
	}
	src := p.sources[slices.IndexFunc(p.spec.Sources, func(s *spec.Source) bool { return s.Name == f.Source })]
	c, kind, err := p.planCell(src, f)
	if err != nil {
		return err
	}
	by, split := none, ""
	if f.By != "" {
		if kind == feature.Text {
			return f.Errorf("by", "feature %s: `by` needs an operation that gives a number, and %s is text", f.Name, f.Of)
		}
		program, err := p.expression(src, f, "by", f.By)
		if err != nil {
			return err
		}
		if program.Type() != formula.Text {
			return f.Errorf("by", "feature %s: `by` needs text; give the field `type: text`", f.Name)
		}
		by, kind = src.texts.share(f.By, program), feature.Vector
		for _, slot := range program.Uses() {
			split = max(split, src.decoder.Variables()[slot].Split)
		}
	}

	u, periods := units[f.Window.Unit], int32(f.Window.Periods)
	g := p.groupFor(src, u, periods, by)
	g.split = split
	read := reading{
		column: p.addColumn(index, kind), cell: g.share(c), mean: f.Op == spec.Mean, perPeriod: f.Op == spec.PerPeriod,
		total: slices.Contains([]spec.Op{spec.Count, spec.Sum, spec.PerPeriod, spec.PeriodsActive}, f.Op),
	}
	if read.mean {
		read.divisor = g.share(c.counter())
	}
	v := p.viewFor(g, periods)
	v.readings = append(v.readings, read)
	if read.perPeriod && v.activity == nil {
		for _, other := range p.sources {
			if other.activity {
				v.activity = append(v.activity, p.groupFor(other, u, periods, none))
			}
		}
	}
	if p.isLabel(f) {
		p.labels = append(p.labels, labelCell{g, read.cell.at})
	}
	return nil
}

// counter is the cell that weighs the events which c sums.
func (c cell) counter() cell {
	if c.kind == decaying {
		c.kind = decayingCount
	} else {
		c.kind = counting
	}
	return c
}

func (p *Plan) planCell(src *source, f *spec.Feature) (cell, feature.Kind, error) {
	c := cell{kind: cellKinds[f.Op], where: none, input: none, halfLife: float64(f.HalfLife.Microseconds())}
	if f.HalfLife > 0 {
		c.kind = decaying
	}
	if f.Op == spec.Count || f.Op == spec.PerPeriod && f.Of == "" {
		c = c.counter()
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
	program, err := p.expression(src, f, "of", f.Of)
	switch {
	case err != nil:
		return c, 0, err
	case program.Type() != formula.Text:
		c.input = src.numbers.share(f.Of, program)
		return c, feature.Number, nil
	case f.Op == spec.First:
		c.kind = firstText
	case f.Op == spec.Last:
		c.kind = lastText
	default:
		return c, 0, f.Errorf("of", "feature %s: %s needs a number, and %s is text", f.Name, f.Op, f.Of)
	}
	c.input = src.texts.share(f.Of, program)
	return c, feature.Text, nil
}

func (p *Plan) expression(src *source, f *spec.Feature, key, written string) (*formula.Program, error) {
	program, err := formula.Compile(written, src.decoder.Variables(), p.zone)
	if err != nil {
		return nil, f.Errorf(key, "feature %s: %w", f.Name, err)
	}
	return program, nil
}

func checkModifiers(f *spec.Feature) error {
	is := func(ops ...spec.Op) bool { return slices.Contains(ops, f.Op) }
	switch {
	case f.Of == "" && is(spec.Sum, spec.Mean, spec.Min, spec.Max, spec.First, spec.Last):
		return f.Errorf("op", "feature %s: %s needs `of`, the field to read", f.Name, f.Op)
	case f.Of != "" && is(spec.DaysSinceFirst, spec.DaysSinceLast, spec.PeriodsActive):
		return f.Errorf("of", "feature %s: %s reads the event's time and takes no `of`; use `where` to choose events", f.Name, f.Op)
	case f.Window.Periods == 0 && is(spec.PeriodsActive, spec.PerPeriod):
		return f.Errorf("op", "feature %s: %s needs a window, such as `window: 6 months`", f.Name, f.Op)
	case f.HalfLife > 0 && !is(spec.Count, spec.Sum, spec.Mean):
		return f.Errorf("half_life", "feature %s: half_life goes with count, sum or mean, not %s", f.Name, f.Op)
	}
	return nil
}
