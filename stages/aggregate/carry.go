package aggregate

import (
	"slices"

	"shoal/stages/feature"
)

// Carry takes aggregates over from one plan to another, after an edit to the spec. Rows are converted as they stand
// at a cut in the sources. History before the cut is then read again, and feeds only what the rows lacked.
// A Carry is immutable.
type Carry struct {
	old, new     *Plan
	sources      []*sourceMatch // by new source; nil if nothing of it is kept
	groups       []groupMatch   // by new group
	keptOutcomes []bool         // by new outcome
}

type groupMatch struct {
	old   *group  // or nil
	cells []*cell // by new cell: the old one, or nil
	// oldest is the first period of which every old row has all the events.
	oldest int32
}

// NewCarry matches two plans. clock is the old plan's at the cut, and must be the same for rows and for events.
func NewCarry(old, new *Plan, clock int64) *Carry {
	c := &Carry{old: old, new: new, groups: make([]groupMatch, len(new.groups))}
	for _, src := range new.sources {
		c.sources = append(c.sources, matchSource(old, new, src))
	}
	for _, g := range new.groups {
		source, m := c.sources[g.source.index], &c.groups[g.index]
		m.cells = make([]*cell, len(g.featureCells()))
		if source != nil {
			m.old = source.oldGroup(g)
		}
		if m.old == nil {
			continue
		}
		m.oldest = old.windowStart(clock, g.unit, m.old.keep)
		for i, newCell := range g.featureCells() {
			m.cells[i] = source.oldCell(m.old, newCell)
		}
	}
	c.matchOutcomes()
	return c
}

// Plans returns the plans that the Carry is between.
func (c *Carry) Plans() (old, new *Plan) { return c.old, c.new }

// Kept lists the new plan's features that are complete without any history, in the order of the spec.
func (c *Carry) Kept() []string {
	kept := map[feature.Column]bool{}
	for _, v := range c.new.views {
		for _, read := range v.readings {
			kept[read.column] = c.keeps(v, read)
		}
	}
	for _, d := range c.new.formulas {
		kept[d.column] = !slices.ContainsFunc(d.program.Uses(), func(used int) bool {
			return used < len(c.new.schema) && !kept[c.new.schema[used]]
		})
	}
	var names []string
	for _, column := range c.new.schema {
		if kept[column] {
			names = append(names, column.Name)
		}
	}
	return names
}

// Unchanged lists those of Kept that the old plan has too, with the same name and the same values.
func (c *Carry) Unchanged() []string {
	unchanged := map[string]bool{}
	for _, name := range c.Kept() {
		before, after := featureNamed(c.old, name), featureNamed(c.new, name)
		unchanged[name] = before != nil && sameDefinition(*before, *after)
	}
	for _, d := range c.new.formulas {
		for _, used := range d.program.Uses() {
			if used < len(c.new.schema) && !unchanged[c.new.schema[used].Name] {
				unchanged[d.column.Name] = false
			}
		}
	}
	return slices.DeleteFunc(c.Kept(), func(name string) bool { return !unchanged[name] })
}

func (c *Carry) keeps(v *view, read *reading) bool {
	lacksPeriods := func(g *group) bool {
		old := c.groups[g.index].old
		return old == nil || old.keep < v.periods
	}
	has := func(wanted *cell) bool {
		return wanted == nil || c.groups[v.group.index].cells[slices.Index(v.group.cells, wanted)] != nil
	}
	if read.op.divisor == byActivePeriods && slices.ContainsFunc(v.activity, lacksPeriods) {
		return false
	}
	return !lacksPeriods(v.group) && has(read.cell) && has(read.weight)
}

// Added appends a form of the new plan's event that feeds only what the converted rows lack. It is for the records
// before the cut. An event with an id is unchanged, as it takes the place of the version that was carried.
func (c *Carry) Added(dst []byte, e Event) Event { return c.restrict(dst, e, false) }

// Carried is the opposite of Added: it feeds only what that leaves out. It is for a record before the cut that
// the old spec rejected. An event with an id is again unchanged, as a repeat of it counts once.
func (c *Carry) Carried(dst []byte, e Event) Event { return c.restrict(dst, e, true) }

func (c *Carry) restrict(dst []byte, e Event, carried bool) Event {
	var v version
	if c.new.readVersion(&v, e) != nil || len(v.id) > 0 || v.removed {
		return append(dst, e...)
	}
	src := c.new.sources[e.Source()]
	var room [64]byte
	v.mask = append(room[:0], make([]byte, src.maskBytes())...)
	for _, g := range src.groups {
		m := &c.groups[g.index]
		held := m.old != nil && c.new.period(v.time, g.unit) >= m.oldest
		setBit(v.mask, g.target)
		for i, newCell := range g.featureCells() {
			if carried == (held && m.cells[i] != nil) {
				setBit(v.mask, newCell.target)
			}
		}
	}
	shares, _ := c.new.Shares(e)
	v.body = v.body[:len(v.body)-len(shares)]
	return c.appendShares(v.appendEvent(dst, src), shares, carried)
}

func setBit(bits []byte, i int) { bits[i>>3] |= 1 << (i & 7) }
