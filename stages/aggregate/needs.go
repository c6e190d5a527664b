package aggregate

import "shoal/stages/wire"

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
		if !g.keyed() {
			continue
		}
		for rest := r.event.keys(g); rest != ""; {
			var key string
			key, rest = nextValue(rest, src.splits[g.by])
			dst = r.groups[g.index].vector.table.Needs(dst, key)
		}
	}
	return dst
}

// NeedsToScore appends the parts that Score is likely to read.
func (r *Row) NeedsToScore(dst []uint32) []uint32 {
	dst = r.needsOfViews(dst, r.scoring.views)
	for i := range r.scoring.projections {
		p := &r.scoring.projections[i]
		if p.reading != nil && !p.known {
			dst = r.groups[p.view.group.index].vector.table.NeedsAll(dst)
		}
	}
	return dst
}

// NeedsToDerive appends the parts that Derive reads.
func (r *Row) NeedsToDerive(dst []uint32) []uint32 { return r.needsOfViews(dst, r.plan.views) }

func (r *Row) needsOfViews(dst []uint32, views []*view) []uint32 {
	for _, v := range views {
		if v.group.keyed() {
			dst = r.groups[v.group.index].vector.table.NeedsAll(dst)
		}
	}
	return dst
}
