package aggregate

// group is the cells that share buckets: one bucket for each period and each value of `by`.
type group struct {
	index  int
	source *source
	unit   unit
	by     int   // index of the source's text, or none
	keep   int32 // periods in the longest window
	viewed int32 // periods in the longest window that a feature reads, or 0 if none does
	cells  []*cell
	target int // its bit in an event's mask

	// A versioned source's events that have an id go to buckets of their own, which can be built again from the
	// versions. shift is then 1, and events counts what such a bucket holds.
	shift  uint
	events *cell

	// archived says that older buckets leave the head. windows are the lengths that are read of the group.
	archived   bool
	windows    []int32
	summarises bool // has a cell for a Summary

	// blank is an empty bucket's slots, and firsts is each cell's first slot.
	blank  []float64
	firsts []int
	// These spare a wide bucket's loops the cells that an event has nothing to do with.
	always []*cell
	when   [][]*cell // by condition

	// A bare bucket is stored as its one number, and one is how the number 1 is stored.
	bare bool
	one  []byte
	// plain says that a window of one bucket is that bucket, slot for slot.
	plain bool
}

func (g *group) keyed() bool { return g.by != none }

// ordered reports whether a key can have more than one bucket.
func (g *group) ordered() bool { return g.unit != allTime || g.shift > 0 }

func (p *Plan) groupFor(src *source, u unit, periods int32, by int) *group {
	for _, g := range src.groups {
		if g.unit == u && g.by == by {
			g.keep = max(g.keep, periods)
			return g
		}
	}
	g := &group{index: len(p.groups), source: src, unit: u, by: by, keep: periods}
	src.groups = append(src.groups, g)
	p.groups = append(p.groups, g)
	return g
}

// share returns the group's cell that accumulates as described, adding it if there is none.
func (g *group) share(described accumulator) *cell {
	for _, held := range g.cells {
		if held.accumulator == described {
			return held
		}
	}
	g.cells = append(g.cells, &cell{accumulator: described})
	return g.cells[len(g.cells)-1]
}

// layOut gives the cells their slots, once the group has them all.
func (g *group) layOut() {
	src := g.source
	g.when = make([][]*cell, 8*src.conditionBytes())
	for _, c := range g.cells {
		if c.where == none {
			g.always = append(g.always, c)
		} else {
			g.when[c.where] = append(g.when[c.where], c)
		}
	}
	g.target = src.targets
	src.targets++
	if src.versioned {
		g.shift = 1
		g.events = &cell{accumulator: accumulator{kind: counting, where: none, input: none, state: none}}
		g.cells = append(g.cells, g.events)
	}

	g.plain = true
	for _, c := range g.cells {
		c.target = src.targets
		src.targets++
		c.at, c.ties = len(g.blank), none
		g.firsts = append(g.firsts, c.at)
		g.blank = append(g.blank, c.kind.blankSlots()...)
		if src.versioned && c.kind.direction() != 0 {
			c.ties = len(g.blank)
			g.blank = append(g.blank, 0)
		}
		c.width = len(g.blank) - c.at
		g.plain = g.plain && c.kind != seen && c.state == none
	}
	if len(g.cells) == 1 {
		switch g.cells[0].kind {
		case counting:
			g.bare, g.one = true, []byte{1}
		case summing, least, greatest:
			g.bare, g.one = true, appendNumber(nil, 1)
		}
	}
}

// featureCells are the cells that events feed, which leaves out the count of events.
func (g *group) featureCells() []*cell { return g.cells[:len(g.cells)-int(g.shift)] }

func (s *source) conditionBytes() int { return (len(s.conditions.programs) + 7) / 8 }
