package aggregate

import (
	"math"
	"slices"

	"shoal/stages/feature"
)

// window is a view's stretch of time, for one user at one moment.
type window struct {
	at     int64
	oldest int32
	// activePeriods is at least 1.
	activePeriods float64
}

// Derive computes every feature at the later of the clock and the user's last event, and returns that time.
// The values are valid until the row's next call. It reads the pages of vectors, and never those of ids.
func (r *Row) Derive(clock int64) (values *feature.Values, at int64, err error) {
	at = r.derive(clock, r.plan.views, r.plan.formulas, len(r.plan.predictions) > 0)
	if err := r.pages.Err(); err != nil {
		return nil, 0, err
	}
	return &r.values, at, nil
}

func (r *Row) derive(clock int64, views []*view, formulas []derived, predicts bool) (at int64) {
	r.settle()
	at = max(clock, r.lastActivity())
	r.values.Active = false
	r.values.Sums, r.values.Filled = nil, nil
	for _, v := range views {
		if v.group.keyed() {
			r.readVectors(v, r.windowOf(v, at))
		} else {
			r.readScalars(v, r.windowOf(v, at))
		}
	}
	r.values.Active = r.values.Active || r.active(at)
	if len(formulas) > 0 {
		r.env.Reset()
	}
	for i := range formulas {
		r.evaluate(&formulas[i])
	}
	if predicts {
		r.predict(at, formulas)
	}
	return at
}

func (r *Row) windowOf(v *view, at int64) window {
	w := window{at: at, oldest: r.plan.windowStart(at, v.group.unit, v.periods), activePeriods: 1}
	if v.activity == nil {
		return w
	}
	r.periods = r.periods[:0]
	archived := 0
	for _, g := range v.activity {
		if older := r.digestFor(g, v.periods, w.oldest); older != nil {
			archived = older.periods
		}
		buckets := g.since(r.groups[g.index].buckets, w.oldest)
		for i := range buckets {
			r.periods = append(r.periods, g.period(&buckets[i]))
		}
	}
	if len(v.activity) > 1 {
		slices.Sort(r.periods)
	}
	w.activePeriods = float64(max(archived+len(slices.Compact(r.periods)), 1))
	return w
}

func (r *Row) readScalars(v *view, w window) {
	g := v.group
	buckets := g.since(r.groups[g.index].buckets, w.oldest)
	older := r.digestFor(g, v.periods, w.oldest)
	r.values.Active = r.values.Active || (len(buckets) > 0 || older != nil) && g.source.activity
	borrowed := r.work.mark()
	var slots []float64
	if older == nil {
		slots = r.merge(g, buckets)
	} else {
		slots = r.mergeWithDigest(g, older, buckets)
	}
	for _, read := range v.readings {
		if read.column.Kind == feature.Text {
			r.values.Texts[read.column.Index] = r.work.text(slots[read.cell.at+1])
		} else {
			r.values.Numbers[read.column.Index] = r.number(read, slots, w)
		}
	}
	r.work.release(borrowed)
}

// active reports whether any window holds an event that is not a label.
func (r *Row) active(at int64) bool {
	for _, g := range r.plan.groups {
		if g.source.activity && g.viewed > 0 && r.hasBucketSince(g, r.plan.windowStart(at, g.unit, g.viewed)) {
			return true
		}
	}
	return false
}

func (r *Row) hasBucketSince(g *group, oldest int32) bool {
	state := &r.groups[g.index]
	if state.vector == nil || len(state.buckets) > 0 { // which are later than any in an archive
		return len(g.since(state.buckets, oldest)) > 0
	}
	if state.vector.oldest >= oldest {
		return !state.vector.table.Empty()
	}
	for _, series := range state.vector.table.All {
		r.scanned = r.readSeries(r.scanned[:0], g, series)
		if len(g.since(r.scanned, oldest)) > 0 {
			return true
		}
	}
	return false
}

// number reads a feature from the slots that merge last gave.
func (r *Row) number(read *reading, slots []float64, w window) float64 {
	c := read.cell
	value := slots[c.at]
	switch c.kind {
	case summing:
		value = r.work.total(value)
	case earliest, latest:
		return (float64(w.at) - value) / Day
	case firstNumber, lastNumber:
		return slots[c.at+1]
	case decaying, decayingCount:
		return decayed(read, slots, w.at)
	case summarising, summarisingText:
		return finite(read.op.Read(r.mergeSummary(c), read.feature))
	}
	switch read.op.divisor {
	case byEvents:
		value /= slots[read.weight.at]
	case byActivePeriods:
		value /= w.activePeriods
	}
	return finite(value)
}

func decayed(read *reading, slots []float64, at int64) float64 {
	c := read.cell
	since, sum := slots[c.at], slots[c.at+1]
	switch {
	case read.weight != nil:
		return finite(sum * c.decay(slots[read.weight.at]-since) / slots[read.weight.at+1])
	case math.IsNaN(since):
		return 0
	}
	return finite(sum * c.decay(float64(at)-since))
}

// mergeSummary gives a cell's Summary the states of the window last merged.
func (r *Row) mergeSummary(c *cell) Summary {
	summary := r.summaries[c.state]
	summary.Reset()
	for _, period := range r.work.periodStates {
		if period.cell == c && len(period.state) > 0 {
			summary.Merge(period.state)
		}
	}
	return summary
}

func finite(value float64) float64 {
	if math.Abs(value) > math.MaxFloat64 {
		return math.NaN()
	}
	return value
}
