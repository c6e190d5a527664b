package aggregate

import (
	"slices"

	"shoal/internal/wire"
)

// The methods here name parts ahead of their use, so that those of many users can be fetched together. They may name
// a part twice, and what they miss is fetched when it is needed.

// NeedsToFold appends the parts that folding an event is likely to read.
func (r *Row) NeedsToFold(dst []uint32, e Event) []uint32 {
	var v version
	if r.plan.readVersion(&v, e) != nil {
		return dst
	}
	src := r.plan.sources[e.Source()]
	if len(v.id) > 0 {
		dst = r.ledgers[src.index].table.Needs(dst, wire.String(v.id))
	}
	if v.removed || r.event.read(src, &v) != nil {
		return dst
	}
	for _, g := range src.groups {
		state := &r.groups[g.index]
		if g.archived && r.plan.period(v.time, g.unit) < state.archive.boundary {
			dst = state.vector.table.NeedsAll(dst)
		}
		if !g.keyed() {
			continue
		}
		for rest := r.event.keys(g); rest != ""; {
			var key string
			key, rest = nextValue(rest, src.splits[g.by])
			dst = state.vector.table.Needs(dst, key)
		}
	}
	return dst
}

// NeedsToExpire appends the parts that Expire reads.
func (r *Row) NeedsToExpire(dst []uint32, horizon, readUntil int64) []uint32 {
	if horizon == NoTime {
		return dst
	}
	for _, g := range r.plan.groups {
		v := r.groups[g.index].vector
		if v != nil && v.oldest < r.plan.windowStart(horizon, g.unit, g.keep) {
			dst = v.table.NeedsAll(dst)
		}
	}
	for _, l := range r.ledgers {
		if r.hasIDsDue(l, horizon, readUntil) {
			dst = l.table.NeedsAll(dst)
		}
	}
	return dst
}

// NeedsToScore appends the parts that Score is likely to read.
func (r *Row) NeedsToScore(dst []uint32, clock int64) []uint32 {
	at := max(clock, r.lastActivity())
	dst = r.needsOfViews(dst, r.scoring.views, at)
	for i := range r.scoring.projections {
		p := &r.scoring.projections[i]
		if p.reading == nil {
			continue
		}
		v := r.groups[p.view.group.index].vector
		if !p.known || p.oldest != v.startOf(r.plan.windowStart(at, p.view.group.unit, p.view.periods)) {
			dst = v.table.NeedsAll(dst)
		}
	}
	return dst
}

// NeedsToDerive appends the parts that Derive reads.
func (r *Row) NeedsToDerive(dst []uint32, clock int64) []uint32 {
	return r.needsOfViews(dst, r.plan.views, max(clock, r.lastActivity()))
}

func (r *Row) needsOfViews(dst []uint32, views []*view, at int64) []uint32 {
	for _, v := range views {
		oldest := r.plan.windowStart(at, v.group.unit, v.periods)
		dst = r.needsOfWindow(dst, v.group, v.periods, oldest)
		for _, g := range v.activity {
			dst = r.needsOfWindow(dst, g, v.periods, oldest)
		}
	}
	return dst
}

func (r *Row) needsOfWindow(dst []uint32, g *group, periods, oldest int32) []uint32 {
	state := &r.groups[g.index]
	if state.vector == nil {
		return dst
	}
	if g.archived {
		d := &state.archive.digests[slices.Index(g.windows, periods)]
		if oldest >= state.archive.boundary || d.known && d.oldest == state.vector.startOf(oldest) {
			return dst
		}
	}
	return state.vector.table.NeedsAll(dst)
}
