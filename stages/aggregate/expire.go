package aggregate

import (
	"math"
	"slices"
)

// versionGrace is how long an id's history outlasts every window, so that a late repeat of a replaced version is
// still known for what it is.
const versionGrace = 31 * Day

// expiry is what a horizon means for each group, which is the same for every user.
type expiry struct {
	horizon int64
	oldest  []int32 // by group: the first period to keep
}

// Expire drops the periods that have left every window by the horizon, and the ids that left them a month before it.
// A user's own later events expire nothing, as one may yet be removed. A table's pages are read only when it holds
// something that is due.
//
// Every record that was sent before readUntil has been folded. A later one may have overtaken a version that it
// replaces, so its id stays. With NoTime, all ids do.
func (r *Row) Expire(horizon, readUntil int64) {
	if horizon == NoTime {
		return
	}
	if horizon != r.expiry.horizon {
		r.expiry.horizon = horizon
		for _, g := range r.plan.groups {
			r.expiry.oldest[g.index] = r.plan.windowStart(horizon, g.unit, g.keep)
		}
	}
	r.settle()
	for _, g := range r.plan.groups {
		state, oldest := &r.groups[g.index], r.expiry.oldest[g.index]
		if state.vector != nil && state.vector.oldest < oldest {
			r.expireEntries(g, state.vector, oldest)
			state.archive.forget()
		}
		if len(state.buckets) > 0 && g.period(&state.buckets[0]) < oldest {
			expired := len(state.buckets) - len(g.since(state.buckets, oldest))
			state.buckets = slices.Delete(state.buckets, 0, expired)
			r.changed = true
		}
	}
	for _, l := range r.ledgers {
		if r.hasIDsDue(l, horizon, readUntil) {
			r.expireVersions(l, horizon, readUntil)
		}
	}
}

func (r *Row) hasIDsDue(l *ledger, horizon, readUntil int64) bool {
	return l != nil && readUntil != NoTime && r.outlived(l.source, l.oldest, horizon)
}

func (r *Row) expireEntries(g *group, v *vector, oldest int32) {
	v.oldest = math.MaxInt32
	v.table.Rewrite(func(series []byte) []byte {
		r.scanned = r.readSeries(r.scanned[:0], g, series)
		kept := g.since(r.scanned, oldest)
		if len(kept) > 0 {
			v.oldest = min(v.oldest, g.period(&kept[0]))
		}
		r.packed = r.appendSeries(r.packed[:0], g, kept)
		return r.packed
	})
	r.scoring.forget(g)
	r.changed = true
}

// outlived reports whether the ids of a day have no more use.
func (r *Row) outlived(src *source, day, horizon int64) bool {
	end := (day+1)*Day - 1
	if src.profile || day == noDay || end >= horizon-versionGrace {
		return false
	}
	days, observed := r.ObservedFor[src.index]
	if observed && r.plan.LocalDay(end) >= r.plan.LocalDay(horizon-versionGrace)-days {
		return false
	}
	for _, g := range src.groups {
		if r.plan.period(end, g.unit) >= r.plan.windowStart(horizon-versionGrace, g.unit, g.keep) {
			return false
		}
	}
	return true
}

func (r *Row) expireVersions(l *ledger, horizon, readUntil int64) {
	l.oldest = noDay
	l.table.Rewrite(func(stored []byte) []byte {
		h := r.readHistory(l.source, nil, stored)
		switch {
		case h.timeless():
		case r.outlived(l.source, h.lastDay(l.source), horizon) && h.lastSent() <= readUntil:
			return nil
		default:
			l.oldest = min(l.oldest, h.lastDay(l.source))
		}
		return stored
	})
	r.rescan(l)
	r.changed = true
}

// DropsIDs reports whether some source's ids expire, which they never do if it has a feature with no window.
func (p *Plan) DropsIDs() bool {
	endless := func(g *group) bool { return g.unit == allTime }
	return slices.ContainsFunc(p.sources, func(src *source) bool {
		return src.versioned && !src.profile && !slices.ContainsFunc(src.groups, endless)
	})
}

// Empty reports whether the row holds nothing.
func (r *Row) Empty() bool { return r.EmptyAt(NoTime) }

// EmptyAt reports whether all of the row is due to expire by a time. It changes nothing.
func (r *Row) EmptyAt(clock int64) bool {
	r.settle()
	for _, g := range r.plan.groups {
		if r.hasBucketSince(g, r.plan.windowStart(clock, g.unit, g.keep)) {
			return false
		}
	}
	for _, l := range r.ledgers {
		if l != nil && r.hasVersionAt(l, clock) {
			return false
		}
	}
	return true
}

func (r *Row) hasVersionAt(l *ledger, clock int64) bool {
	if clock == NoTime || !r.outlived(l.source, l.oldest, clock) {
		return !l.table.Empty()
	}
	for _, stored := range l.table.All {
		h := r.readHistory(l.source, nil, stored)
		if h.timeless() || !r.outlived(l.source, h.lastDay(l.source), clock) {
			return true
		}
	}
	return false
}
