package aggregate

import (
	"math"
	"math/bits"
	"slices"
	"strings"
)

// action is what to do with an event's inputs.
type action uint8

const (
	adding     action = iota
	retracting        // a later version has replaced or removed it
	refilling         // a rescan passes it to the stale cells
)

// Fold adds an event that Plan.Valid accepts.
func (r *Row) Fold(e Event) error {
	var v version
	if err := r.plan.readVersion(&v, e); err != nil {
		return err
	}
	src := r.plan.sources[e.Source()]
	switch {
	case len(v.id) > 0 && src.listed:
		r.foldEntry(r.ledgers[src.index], &v)
	case len(v.id) > 0:
		r.foldVersion(r.ledgers[src.index], &v)
	case !v.removed:
		if err := r.event.read(src, &v); err != nil {
			return err
		}
		r.edit(v.time)
		if src.timekeeps {
			r.last = max(r.last, v.time)
		}
		r.apply(&r.event, adding)
		if r.Observe != nil {
			r.Observe(e, 1)
		}
	}
	return r.pages.Err()
}

// apply passes an event to each bucket that it falls in.
func (r *Row) apply(in *inputs, act action) {
	var period int32
	periodUnit := allTime
	for _, g := range in.source.groups {
		if !in.reaches(g.target) {
			continue
		}
		if g.unit != periodUnit {
			period, periodUnit = r.plan.period(in.time, g.unit), g.unit
		}
		order := int64(period) << g.shift
		if in.revocable {
			order |= 1
		}
		if !g.keyed() {
			r.applyToSeries(g, r.seriesFor(g, period, act != refilling), order, in, act)
			continue
		}
		for rest := in.keys(g); rest != ""; {
			var key string
			key, rest = nextValue(rest, in.source.splits[g.by])
			if key != "" {
				r.applyToSeries(g, r.entry(g, key, act != refilling), order, in, act)
			}
		}
	}
}

// keys is the text that holds the event's values of a group's `by`. It is empty if the event feeds none of its cells.
func (in *inputs) keys(g *group) string {
	for _, c := range g.featureCells() {
		if in.feeds(c) {
			return in.texts[g.by]
		}
	}
	return ""
}

func nextValue(text, split string) (value, rest string) {
	if split == "" {
		return text, ""
	}
	value, rest, _ = strings.Cut(text, split)
	return strings.TrimSpace(value), rest
}

func (r *Row) applyToSeries(g *group, s *series, order int64, in *inputs, act action) {
	if s == nil {
		return
	}
	b := s.find(order, act == adding)
	switch {
	case b == nil: // its period has expired
	case act == adding:
		r.addToBucket(g, r.unpack(g, b), in)
	case act == retracting:
		r.retractFromBucket(g, r.unpack(g, b), in)
	case b.open != nil:
		for _, c := range b.open.stale {
			if in.feeds(c) {
				r.feed(c, b.open.slots, in)
			}
		}
	}
}

func (r *Row) addToBucket(g *group, open *openBucket, in *inputs) {
	open.edited = true
	if in.revocable {
		open.slots[g.events.at]++
	}
	if len(in.mask) > 0 || in.twin != nil {
		for _, c := range g.featureCells() {
			if in.feeds(c) && !in.sameAsTwin(g, c) {
				r.feed(c, open.slots, in)
			}
		}
		return
	}
	for _, c := range g.always {
		r.feed(c, open.slots, in)
	}
	for i, some := range in.met {
		for ; some != 0; some &= some - 1 {
			for _, c := range g.when[8*i+bits.TrailingZeros8(some)] {
				r.feed(c, open.slots, in)
			}
		}
	}
}

func (r *Row) retractFromBucket(g *group, open *openBucket, in *inputs) {
	open.edited = true
	open.slots[g.events.at]--
	if open.slots[g.events.at] <= 0 {
		copy(open.slots, g.blank)
		open.stale = open.stale[:0]
		return
	}
	for _, c := range g.featureCells() {
		if !in.feeds(c) || in.sameAsTwin(g, c) || slices.Contains(open.stale, c) {
			continue
		}
		if !r.retract(c, open.slots, in) {
			open.stale = append(open.stale, c)
			l := r.ledgers[in.source.index]
			l.stale = append(l.stale, staleBucket{g, open})
		}
	}
}

// sameAsTwin reports whether an amendment leaves the cell as it is, so that neither version need touch it.
func (in *inputs) sameAsTwin(g *group, c *cell) bool {
	twin := in.twin
	switch {
	case twin == nil || !twin.feeds(c) || g.keyed() && twin.texts[g.by] != in.texts[g.by]:
		return false
	case c.input == none:
		return true
	case c.kind.readsText():
		return twin.texts[c.input] == in.texts[c.input]
	}
	return twin.numbers[c.input].value == in.numbers[c.input].value
}

// operand returns the number that the event gives a cell, which is 1 if the cell reads none.
func (in *inputs) operand(c *cell) (n number, present bool) {
	switch {
	case c.input == none:
		return number{1, scale}, true
	case c.kind.readsText():
		return number{}, in.texts[c.input] != ""
	}
	n = in.numbers[c.input]
	return n, !math.IsNaN(n.value)
}

// extreme is the event as a candidate for a cell that has a direction.
func (in *inputs) extreme(c *cell, n number) extreme {
	switch c.kind {
	case least, greatest:
		return extreme{rank: n.value}
	case firstText, lastText:
		return extreme{rank: float64(in.time), text: in.texts[c.input]}
	}
	return extreme{rank: float64(in.time), number: n.value}
}

func (r *Row) feed(c *cell, slots []float64, in *inputs) {
	n, present := in.operand(c)
	if !present {
		return
	}
	switch c.kind {
	case counting:
		slots[c.at]++
	case summing:
		r.work.add(&slots[c.at], n)
	case seen:
		if in.revocable || slots[c.at] == 0 {
			slots[c.at]++
		}
	case decaying:
		c.addDecaying(slots, float64(in.time), n.value)
	case decayingCount:
		c.addDecaying(slots, float64(in.time), 1)
	case summarising, summarisingText:
		r.summarise(c, slots, in, adding)
	default:
		x := in.extreme(c, n)
		if r.work.offer(c, slots, x, 1) && x.text != "" {
			r.work.texts[int(slots[c.at+1])] = r.work.keepText(x.text)
		}
	}
}

// retract undoes feed. It reports false if the cell must be built again from the remaining events.
func (r *Row) retract(c *cell, slots []float64, in *inputs) bool {
	n, present := in.operand(c)
	if !present {
		return true
	}
	switch c.kind {
	case counting, seen:
		slots[c.at]--
	case summing:
		r.work.add(&slots[c.at], n.negated())
	case decaying:
		return c.subtractDecaying(slots, float64(in.time), n.value)
	case decayingCount:
		return c.subtractDecaying(slots, float64(in.time), 1)
	case summarising, summarisingText:
		return r.summarise(c, slots, in, retracting)
	default:
		return r.work.withdraw(c, slots, in.extreme(c, n))
	}
	return true
}

// summarise adds the event's values to an operation's own state, or removes them if it can.
func (r *Row) summarise(c *cell, slots []float64, in *inputs, act action) bool {
	summary, state := r.summaries[c.state], r.work.state(&slots[c.at])
	if c.kind == summarising {
		return update(summary, state, Input{Time: in.time, Number: in.numbers[c.input].value}, act)
	}
	for rest := in.texts[c.input]; rest != ""; {
		var value string
		value, rest = nextValue(rest, in.source.splits[c.input])
		if value != "" && !update(summary, state, Input{Time: in.time, Text: value}, act) {
			return false
		}
	}
	return true
}

func update(summary Summary, state *[]byte, in Input, act action) bool {
	if act == adding {
		*state = summary.Add(*state, in)
		return true
	}
	remover, ok := summary.(Remover)
	if !ok {
		return false
	}
	after, ok := remover.Remove(*state, in)
	if ok {
		*state = after
	}
	return ok
}
