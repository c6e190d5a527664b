package aggregate

import (
	"encoding/binary"
	"math"
	"slices"

	"shoal/internal/wire"
)

// archive takes the older buckets of a long window without `by` out of the head. They go in the group's vector, a few
// periods to a key, and the head keeps a digest of them for each window. An event of the latest periods then needs
// none of them, and a digest is made again only when a late event arrives or a window leaves one of them behind.
type archive struct {
	// boundary is the first period whose buckets are in the head.
	boundary int32
	digests  []digest // by the group's windows
}

// digest is the archived buckets from the period oldest on, merged.
type digest struct {
	known   bool
	oldest  int32
	periods int
	packed  []byte
	buffer  []byte
}

const (
	// The head keeps at most this much of an archived group's series, or else only its latest two periods.
	mostRecentBuckets = 12
	mostRecentBytes   = 512
	periodsLeft       = 2

	// digestPeriod marks a bucket that stands for many periods.
	digestPeriod = math.MinInt32
)

// planArchives decides which groups have an archive, and notes the windows that are read of each.
func (p *Plan) planArchives() {
	excluded := map[*group]bool{}
	for _, v := range p.views {
		for _, g := range append([]*group{v.group}, v.activity...) {
			if !slices.Contains(g.windows, v.periods) {
				g.windows = append(g.windows, v.periods)
			}
		}
		for _, g := range v.activity {
			// Digests cannot tell which periods two sources have in common.
			excluded[g] = excluded[g] || len(v.activity) > 1
		}
	}
	for _, g := range p.groups {
		long := g.keep > mostRecentBuckets
		for _, c := range g.cells {
			if c.state != none {
				_, appends := p.states[c.state].New().(Appender)
				excluded[g] = excluded[g] || !appends
				long = long || g.keep > periodsLeft
				g.summarises = true
			}
		}
		g.archived = long && !g.keyed() && !g.source.labelling && !excluded[g]
	}
}

func (a *archive) reset() {
	a.boundary = math.MinInt32
	a.forget()
}

func (a *archive) forget() {
	for i := range a.digests {
		a.digests[i].known = false
	}
}

// archiveKey is the key of the vector's entry that holds a period. It is valid until the next call.
func (r *Row) archiveKey(g *group, period int32) string {
	if !g.summarises { // a summary can fill a page by itself
		period >>= 3
	}
	r.key = binary.AppendVarint(r.key[:0], int64(period))
	return wire.String(r.key)
}

// seriesFor returns the series of a group without `by` that holds a period. If it is not open, it may return nil.
func (r *Row) seriesFor(g *group, period int32, open bool) *series {
	state := &r.groups[g.index]
	if !g.archived || period >= state.archive.boundary {
		return &state.series
	}
	if open {
		state.archive.forget()
	}
	return r.entry(g, r.archiveKey(g, period), open)
}

// archiveOlder moves buckets out of the head, if it has too many. They must be packed.
func (r *Row) archiveOlder(g *group, state *groupState) {
	size := 0
	for i := range state.buckets {
		size += len(state.buckets[i].packed)
	}
	if len(state.buckets) <= mostRecentBuckets && size <= mostRecentBytes {
		return
	}
	boundary := g.period(&state.buckets[len(state.buckets)-1]) - periodsLeft + 1
	older := state.buckets[:len(state.buckets)-len(g.since(state.buckets, boundary))]
	if len(older) == 0 {
		return
	}
	for i := range state.archive.digests {
		if d := &state.archive.digests[i]; d.known {
			r.addToDigest(g, d, older)
		}
	}
	for _, b := range older {
		entry := r.entry(g, r.archiveKey(g, g.period(&b)), true)
		entry.find(b.order, true).packed = r.work.keep(b.packed)
	}
	state.buckets = slices.Delete(state.buckets, 0, len(older))
	state.archive.boundary = boundary
}

// digestFor returns what the archive holds of one of the group's windows, or nil if that is nothing.
func (r *Row) digestFor(g *group, periods, oldest int32) *digest {
	state := &r.groups[g.index]
	if !g.archived || state.vector.table.Empty() {
		return nil
	}
	if oldest >= state.archive.boundary {
		return nil
	}
	d, oldest := &state.archive.digests[slices.Index(g.windows, periods)], state.vector.startOf(oldest)
	if !d.known || d.oldest != oldest {
		*d = digest{known: true, oldest: oldest, buffer: d.buffer}
		r.addToDigest(g, d, r.archivedBuckets(g))
		r.changed = r.changed || state.vector.table.PageCount() > 0
	}
	if d.periods == 0 {
		return nil
	}
	return d
}

// archivedBuckets returns them all, in order. They are valid until the row's next call.
func (r *Row) archivedBuckets(g *group) []bucket {
	r.scanned = r.scanned[:0]
	for _, series := range r.groups[g.index].vector.table.All {
		r.scanned = r.readSeries(r.scanned, g, series)
	}
	slices.SortFunc(r.scanned, func(a, b bucket) int { return compareOrder(a, b.order) })
	return r.scanned
}

// addToDigest adds buckets of periods that the digest does not have yet.
func (r *Row) addToDigest(g *group, d *digest, buckets []bucket) {
	buckets = g.since(buckets, d.oldest)
	if len(buckets) == 0 {
		return
	}
	borrowed, states := r.work.mark(), r.work.states.used
	slots := r.mergeWithDigest(g, d, buckets)
	for _, c := range g.cells {
		if c.state != none {
			state := r.work.state(&slots[c.at])
			*state = r.mergeSummary(c).(Appender).Append(*state)
		}
	}
	r.packed = r.appendBucket(r.packed[:0], g, slots)
	d.buffer = append(d.buffer[:0], r.packed...)
	d.packed = d.buffer
	d.periods += g.countPeriods(buckets)
	r.work.release(borrowed)
	r.work.states.used = states
}

func (g *group) countPeriods(buckets []bucket) int {
	periods := 0
	for i := range buckets {
		if i == 0 || g.period(&buckets[i]) != g.period(&buckets[i-1]) {
			periods++
		}
	}
	return periods
}

func (r *Row) readArchive(reader *wire.Reader, g *group, a *archive) {
	base := periodNear(r.origin, g.unit)
	a.boundary = int32(base + reader.Int())
	for i := range a.digests {
		d := &a.digests[i]
		d.known = reader.Byte() != 0
		if d.known {
			d.oldest = int32(reader.Uint()) + everyPeriod
			d.periods = int(reader.Uint())
			d.packed = reader.Bytes()
		}
	}
}

func (r *Row) appendArchive(dst []byte, g *group, a *archive) []byte {
	dst = binary.AppendVarint(dst, int64(a.boundary)-periodNear(r.origin, g.unit))
	for i := range a.digests {
		d := &a.digests[i]
		dst = append(dst, flag(d.known, 1))
		if d.known {
			dst = binary.AppendUvarint(dst, uint64(uint32(d.oldest-everyPeriod)))
			dst = binary.AppendUvarint(dst, uint64(d.periods))
			dst = wire.AppendBytes(dst, d.packed)
		}
	}
	return dst
}
