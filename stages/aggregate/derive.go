package aggregate

import (
	"math"
	"slices"

	"shoal/stages/feature"
	"shoal/stages/wire"
)

// Derive computes the features at the later of the clock and the user's last event, and returns that time.
// The values are valid until the row's next call. Only Derive and Load may follow it, because it folds
// the winning versions into the buckets.
func (r *Row) Derive(clock int64) (values *feature.Values, at int64, err error) {
	if !r.expanded {
		r.expanded = true
		r.settleVersions()
		for _, v := range r.versions {
			if err := r.fold(v.event, false); err != nil {
				return nil, 0, err
			}
		}
	}
	at = max(clock, r.last)
	r.values.Active = false
	for _, v := range r.plan.views {
		r.readView(v, at)
	}
	r.env.Reset()
	for i := range r.plan.formulas {
		r.evaluate(&r.plan.formulas[i])
	}
	return &r.values, at, nil
}

func (r *Row) readView(v *view, at int64) {
	g := v.group
	held, oldest := &r.groups[g.index], r.plan.windowStart(at, g.unit, v.periods)
	held.sort()
	activePeriods := r.activePeriods(v, oldest)
	if g.by == none {
		slots := r.window(g, held.list, oldest)
		for i := range v.readings {
			if read := &v.readings[i]; read.column.Kind == feature.Text {
				r.values.Texts[read.column.Index] = r.text(slots[read.cell.at+1])
			} else if read.op.State != nil {
				r.values.Numbers[read.column.Index] = r.readSummary(g, read, held.list, oldest)
			} else {
				r.values.Numbers[read.column.Index] = read.number(slots, at, activePeriods)
			}
		}
		return
	}

	for i := range v.readings {
		read := &v.readings[i]
		if read.op.Reduce != nil {
			r.counts = r.readEntries(r.counts[:0], g, read, at, oldest, activePeriods)
			r.values.Texts[read.column.Index] = read.op.Reduce(r.counts)
			continue
		}
		vector := &r.values.Vectors[read.column.Index]
		*vector = r.readEntries((*vector)[:0], g, read, at, oldest, activePeriods)
	}
}

func (r *Row) readSummary(g *group, read *reading, list []bucket, oldest int32) float64 {
	summary := r.summary(&read.cell)
	summary.Reset()
	for _, b := range list {
		state := r.text(r.groups[g.index].slots[b.at+read.cell.at])
		if b.period >= oldest && state != "" {
			summary.Merge(wire.View(state))
		}
	}
	return finite(read.op.Read(summary, read.feature))
}

func (r *Row) readEntries(dst []feature.Entry, g *group, read *reading, at int64, oldest int32, activePeriods float64) []feature.Entry {
	held := &r.groups[g.index]
	for rest := held.list; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].by == rest[0].by {
			n++
		}
		value := read.number(r.window(g, rest[:n], oldest), at, activePeriods)
		if read.op.State != nil {
			value = r.readSummary(g, read, rest[:n], oldest)
		}
		if !math.IsNaN(value) && (value != 0 || !read.op.Total && read.op.Reduce == nil) {
			dst = append(dst, feature.Entry{Key: rest[0].by, Value: value})
		}
		rest = rest[n:]
	}
	return dst
}

func (r *Row) text(slot float64) string {
	if math.IsNaN(slot) {
		return ""
	}
	return r.texts[int(slot)]
}

// window merges those of one key's buckets, which are in order, that are no older than oldest.
func (r *Row) window(g *group, list []bucket, oldest int32) []float64 {
	for len(list) > 0 && list[0].period < oldest {
		list = list[1:]
	}
	if len(list) == 0 {
		return g.blank
	}
	r.values.Active = r.values.Active || g.source.activity
	held := &r.groups[g.index]
	if len(list) == 1 {
		return held.slotsAt(g, list[0].at)
	}
	r.merged = append(r.merged[:0], held.slotsAt(g, list[0].at)...)
	for _, b := range list[1:] {
		r.merge(g, r.merged, held.slotsAt(g, b.at))
	}
	return r.merged
}

// activePeriods counts the window's periods in which the user had an event of any source.
func (r *Row) activePeriods(v *view, oldest int32) float64 {
	if v.activity == nil {
		return 0
	}
	r.periods = r.periods[:0]
	for _, g := range v.activity {
		for _, b := range r.groups[g.index].list {
			if b.period >= oldest {
				r.periods = append(r.periods, b.period)
			}
		}
	}
	slices.Sort(r.periods)
	return float64(len(slices.Compact(r.periods)))
}

func (read *reading) number(slots []float64, at int64, activePeriods float64) float64 {
	c := &read.cell
	value := slots[c.at]
	switch c.kind {
	case summing:
		value /= scale
	case earliest, latest:
		return (float64(at) - value) / Day
	case firstNumber, lastNumber:
		return slots[c.at+1]
	case decaying, decayingCount:
		switch {
		case read.op.divisor == byEvents:
			return finite(slots[c.at+1] / slots[read.weight.at+1]) // both have decayed alike
		case math.IsNaN(value):
			return 0
		}
		value = slots[c.at+1] * c.decay(float64(at)-value)
	}
	switch {
	case read.op.divisor == byEvents:
		value /= slots[read.weight.at]
	case read.op.divisor == byActivePeriods:
		value /= max(activePeriods, 1)
	}
	return finite(value)
}

func finite(value float64) float64 {
	if math.IsInf(value, 0) {
		return math.NaN()
	}
	return value
}
