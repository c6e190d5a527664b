package aggregate

import (
	"encoding/binary"
	"math"

	"shoal/internal/wire"
	"shoal/stages/feature"
)

// projection is a feature.Projection and its sums for the current user.
type projection struct {
	feature.Projection
	column feature.Column
	// reading is nil unless only events and the window's start can change an entry. Only then are the sums kept.
	view    *view
	reading *reading

	// If known is set, the sums are those of the entries' buckets from the period oldest on.
	known   bool
	oldest  int32
	entries int
	sums    []float64
	removed []float64
}

// everyPeriod is the start of a window that leaves out no bucket. Such sums stay right as the window moves, until it
// does leave one out.
const everyPeriod = math.MinInt32

func (v *vector) startOf(oldest int32) int32 {
	if oldest <= v.oldest {
		return everyPeriod
	}
	return oldest
}

func (p *Plan) bindProjection(wanted feature.Projection) projection {
	bound := projection{Projection: wanted, sums: make([]float64, wanted.Width), removed: make([]float64, wanted.Width)}
	for _, column := range p.schema {
		if column.Kind == feature.Vector && column.Index == wanted.Vector {
			bound.column = column
		}
	}
	for _, v := range p.views {
		for _, read := range v.readings {
			if read.column == bound.column && read.steady() {
				bound.view, bound.reading = v, read
			}
		}
	}
	return bound
}

func (read *reading) steady() bool {
	switch read.cell.kind {
	case earliest, latest, decaying, decayingCount:
		return false
	default:
		return read.op.divisor != byActivePeriods
	}
}

// forget marks as unknown the sums that depend on a group, or all if that is nil.
func (s *scoring) forget(g *group) {
	for i := range s.projections {
		p := &s.projections[i]
		if g == nil || p.reading != nil && p.view.group == g {
			p.known = false
		}
	}
}

// project makes the sums right for a time.
func (r *Row) project(p *projection, at int64) {
	if p.reading == nil {
		clear(p.sums)
		entries := r.values.Vectors[p.Vector]
		for _, entry := range entries {
			p.Add(p.sums, entry.Key, entry.Value)
		}
		p.entries = len(entries)
		return
	}
	g := p.view.group
	v, w := r.groups[g.index].vector, r.windowOf(p.view, at)
	w.oldest = v.startOf(w.oldest)
	if p.known && p.oldest == w.oldest {
		return
	}
	clear(p.sums)
	p.known, p.oldest, p.entries = true, w.oldest, 0
	for key, series := range v.table.All {
		r.scanned = r.readSeries(r.scanned[:0], g, series)
		if value, ok := r.entryValue(g, p.reading, r.scanned, w); ok {
			p.Add(p.sums, key, value)
			p.entries++
		}
	}
	// A vector in the head is quicker to add up again than to store.
	r.changed = r.changed || v.table.PageCount() > 0
}

// updateSums takes an entry's stored value out of the known sums, and puts its new one in.
func (r *Row) updateSums(g *group, s *series) {
	for i := range r.scoring.projections {
		p := &r.scoring.projections[i]
		if !p.known || p.view.group != g {
			continue
		}
		w := window{oldest: p.oldest}
		r.scanned = r.readSeries(r.scanned[:0], g, s.stored)
		before, had := r.entryValue(g, p.reading, r.scanned, w)
		after, has := r.entryValue(g, p.reading, s.buckets, w)
		if had == has && before == after {
			continue
		}
		if has {
			p.Add(p.sums, s.key, after)
			p.entries++
		}
		if had {
			p.subtract(s.key, before)
			p.entries--
		}
	}
}

func (p *projection) subtract(key string, value float64) {
	clear(p.removed)
	p.Add(p.removed, key, value)
	var removed, left float64
	for i, share := range p.removed {
		p.sums[i] -= share
		removed, left = max(removed, math.Abs(share)), max(left, math.Abs(p.sums[i]))
	}
	p.known = removed <= left*mostCancellation
}

// A stored sum is the first sumBytes of its float64, which is eleven digits. Models work with seven.
const (
	sumBytes    = 6
	droppedBits = 64 - 8*sumBytes
)

func (p *projection) stamp() uint32 { return uint32(p.Stamp^p.Stamp>>32) + uint32(p.Vector) }

// appendSums stores each known projection: its stamp, its window, its number of entries and its sums.
func (r *Row) appendSums(dst []byte) []byte {
	for i := range r.scoring.projections {
		p := &r.scoring.projections[i]
		if !p.known || p.entries == 0 && r.groups[p.view.group.index].vector.table.Empty() {
			continue
		}
		packed := binary.LittleEndian.AppendUint32(r.packed[:0], p.stamp())
		packed = binary.AppendUvarint(packed, uint64(uint32(p.oldest-everyPeriod)))
		packed = binary.AppendUvarint(packed, uint64(p.entries))
		for _, sum := range p.sums {
			rounded := math.Float64bits(sum) + 1<<(droppedBits-1)
			packed = binary.BigEndian.AppendUint64(packed, rounded)[:len(packed)+sumBytes]
		}
		r.packed = packed
		dst = wire.AppendBytes(dst, packed)
	}
	return append(dst, 0)
}

// readSums takes the stored sums that belong to a current projection.
func (r *Row) readSums(reader *wire.Reader) {
	for packed := reader.Bytes(); len(packed) > 4; packed = reader.Bytes() {
		for i := range r.scoring.projections {
			p := &r.scoring.projections[i]
			if p.reading != nil && p.stamp() == binary.LittleEndian.Uint32(packed) {
				p.read(packed[4:])
			}
		}
	}
}

func (p *projection) read(packed []byte) {
	reader := wire.NewReader(packed)
	p.oldest = int32(reader.Uint()) + everyPeriod
	p.entries = int(reader.Uint())
	sums := reader.Rest()
	p.known = len(sums) == sumBytes*len(p.sums)
	if !p.known {
		return
	}
	for i := range p.sums {
		sum := sums[sumBytes*i:][:sumBytes]
		high, low := binary.BigEndian.Uint32(sum), binary.BigEndian.Uint16(sum[4:])
		p.sums[i] = math.Float64frombits(uint64(high)<<32 | uint64(low)<<droppedBits)
	}
}
