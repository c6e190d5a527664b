package aggregate

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"

	"shoal/stages/feature"
	"shoal/stages/formula"
	"shoal/stages/wire"
)

// Row is the workspace in which one user's state is unpacked. A goroutine reuses one for every
// user: Load, Fold any events, Append if the state is to be kept, and last of all Derive.
// It points into the stored bytes and the events, which must not change until the next Load.
type Row struct {
	plan     *Plan
	last     int64 // the latest activity in the buckets
	groups   []buckets
	texts    []string
	versions []versionedEvent
	settled  int // versions before this are sorted, one for each id
	expanded bool

	summaries map[*State]Summary
	counts    []feature.Entry
	inputs    []input
	words     []string
	merged    []float64
	periods   []int32
	unread    [][]feature.Entry
	env       formula.Env
	values    feature.Values
}

type input struct{ value, scaled float64 }

type versionedEvent struct {
	version
	event Event
}

// NewRow returns an empty workspace.
func (p *Plan) NewRow() *Row {
	return &Row{
		summaries: map[*State]Summary{}, plan: p, last: NoTime, groups: make([]buckets, len(p.groups)),
		env: formula.Env{Values: make([]formula.Value, len(p.schema))},
		values: feature.Values{
			Numbers: make([]float64, p.widths[feature.Number]),
			Texts:   make([]string, p.widths[feature.Text]),
			Vectors: make([][]feature.Entry, p.widths[feature.Vector]),
		},
	}
}

// Fold adds an event that Plan.Valid accepts.
func (r *Row) Fold(e Event) error { return r.fold(e, true) }

// fold accumulates e, or with hold set keeps it aside if a later version could replace it.
func (r *Row) fold(e Event, hold bool) error {
	src, reader := r.plan.sources[e.Source()], wire.NewReader(e[eventHeader:])
	if src.versioned {
		v := readVersion(&reader)
		if hold && len(v.id) > 0 {
			r.versions = append(r.versions, versionedEvent{v, e})
			return reader.Err()
		}
		if v.removed {
			return reader.Err()
		}
	}
	met := reader.Take((len(src.conditions.programs) + 7) / 8)
	r.inputs, r.words = r.inputs[:0], r.words[:0]
	for range src.numbers.programs {
		value, scaled := readNumber(&reader)
		r.inputs = append(r.inputs, input{value, scaled})
	}
	for range src.texts.programs {
		r.words = append(r.words, wire.String(reader.Bytes()))
	}
	if err := reader.Err(); err != nil {
		return err
	}

	at := e.Time()
	if src.activity {
		r.last = max(r.last, at)
	}
	for _, g := range src.groups {
		key := bucketKey{period: r.plan.period(at, g.unit)}
		if g.by == none {
			r.accumulate(g, r.groups[g.index].find(g, key), met, at)
			continue
		}
		if !slices.ContainsFunc(g.cells, func(c cell) bool { return c.applies(met) }) {
			continue
		}
		for rest := r.words[g.by]; rest != ""; {
			if key.by, rest = nextValue(rest, src.splits[g.by]); key.by != "" {
				r.accumulate(g, r.groups[g.index].find(g, key), met, at)
			}
		}
	}
	return nil
}

func nextValue(text, split string) (value, rest string) {
	if split == "" {
		return text, ""
	}
	value, rest, _ = strings.Cut(text, split)
	return strings.TrimSpace(value), rest
}

func (c *cell) applies(met []byte) bool {
	return c.where == none || met[c.where>>3]&(1<<(c.where&7)) != 0
}

func (r *Row) accumulate(g *group, slots []float64, met []byte, at int64) {
	r.feed(g.source, g.always, slots, at)
	for i, some := range met {
		for ; some != 0; some &= some - 1 {
			r.feed(g.source, g.when[8*i+bits.TrailingZeros8(some)], slots, at)
		}
	}
}

func (r *Row) feed(src *source, cells []cell, slots []float64, at int64) {
	for i := range cells {
		c := &cells[i]
		if c.kind == firstText || c.kind == lastText {
			if word := r.words[c.input]; word != "" {
				r.texts = append(r.texts, word)
				r.combine(c, slots, float64(at), float64(len(r.texts)-1))
			}
			continue
		}
		if c.kind == summarisingText {
			for rest := r.words[c.input]; rest != ""; {
				var word string
				word, rest = nextValue(rest, src.splits[c.input])
				if word != "" {
					r.summarise(c, slots, Input{Time: at, Text: word})
				}
			}
			continue
		}
		var in input
		if c.input != none {
			if in = r.inputs[c.input]; math.IsNaN(in.value) {
				continue
			}
		}
		switch c.kind {
		case counting:
			slots[c.at]++
		case seen:
			slots[c.at] = 1
		case summing:
			slots[c.at] += in.scaled
		case least, greatest:
			r.combine(c, slots, in.value, 0)
		case summarising:
			r.summarise(c, slots, Input{Time: at, Number: in.value})
		case decayingCount:
			r.combine(c, slots, float64(at), 1)
		default:
			r.combine(c, slots, float64(at), in.value)
		}
	}
}

func (r *Row) summary(c *cell) Summary {
	if r.summaries[c.state] == nil {
		r.summaries[c.state] = c.state.New()
	}
	return r.summaries[c.state]
}

func (r *Row) summarise(c *cell, slots []float64, in Input) {
	state := wire.String(r.summary(c).Add([]byte(r.text(slots[c.at])), in))
	if math.IsNaN(slots[c.at]) {
		slots[c.at] = float64(len(r.texts))
		r.texts = append(r.texts, "")
	}
	r.texts[int(slots[c.at])] = state
}

// settleVersions keeps the winning version of each id, removals included.
func (r *Row) settleVersions() {
	if r.settled == len(r.versions) {
		return
	}
	slices.SortFunc(r.versions, func(a, b versionedEvent) int {
		if order := a.compareIdentity(b); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(b.updated, a.updated), cmp.Compare(b.order, a.order), bytes.Compare(b.event, a.event))
	})
	r.versions = slices.CompactFunc(r.versions, func(a, b versionedEvent) bool { return a.compareIdentity(b) == 0 })
	r.settled = len(r.versions)
}

func (v versionedEvent) compareIdentity(other versionedEvent) int {
	return cmp.Or(cmp.Compare(v.event.Source(), other.event.Source()), bytes.Compare(v.id, other.id))
}

// LabelTime is the time of the row's latest label, or NoTime.
func (r *Row) LabelTime() int64 {
	at := NoTime
	for _, label := range r.plan.labels {
		held := &r.groups[label.group.index]
		for _, b := range held.list {
			if slot := held.slots[b.at+label.at]; !math.IsNaN(slot) {
				at = max(at, int64(slot))
			}
		}
	}
	return at
}
