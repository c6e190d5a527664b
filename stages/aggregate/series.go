package aggregate

import (
	"encoding/binary"
	"slices"

	"shoal/internal/wire"
	"shoal/stages/paged"
)

// series is the buckets of a group without `by`, or of one value of `by`, in order.
//
// Packed, each bucket follows the step from the previous one's order and, unless it is bare, its length.
// A bare bucket that holds 1, as most of a sparse vector's do, is only a bit in that step.
type series struct {
	buckets []bucket
	// These are for a value of `by`: what was stored for it, and where.
	key    string
	stored []byte
	place  paged.Place
}

func (r *Row) firstOrder(g *group) int64 { return periodNear(r.origin, g.unit) << g.shift }

// readSeries appends the buckets of a packed series, which they point into.
func (r *Row) readSeries(dst []bucket, g *group, packed []byte) []bucket {
	if len(packed) == 0 {
		return dst
	}
	if !g.ordered() {
		return append(dst, bucket{packed: packed})
	}
	order := r.firstOrder(g)
	for at := 0; at < len(packed); {
		step, start := uvarintAt(packed, at)
		at = start
		switch {
		case g.bare && step&1 != 0:
			order += wire.Unzigzag(step >> 1)
			dst = append(dst, bucket{order: order, packed: g.one})
			continue
		case g.bare:
			step >>= 1
			at = endOfBare(g, packed, start)
		default:
			var size uint64
			size, start = uvarintAt(packed, at)
			at = start + int(uint32(size))
		}
		if at > len(packed) {
			r.pages.Fail(wire.ErrCorrupt)
			break
		}
		order += wire.Unzigzag(step)
		dst = append(dst, bucket{order: order, packed: packed[start:at:at]})
	}
	return dst
}

// uvarintAt reads a number that is nearly always one byte. end is past the data if that is cut short.
func uvarintAt(data []byte, at int) (value uint64, end int) {
	for shift := 0; at < len(data); shift += 7 {
		b := data[at]
		at++
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value, at
		}
	}
	return 0, at + 1
}

// endOfBare returns where the bare bucket that starts at a place ends.
func endOfBare(g *group, packed []byte, start int) int {
	tagged, end := uvarintAt(packed, start)
	switch kind := g.cells[0].kind; {
	case kind == counting || tagged&3 != inFloatBits:
		return end
	case kind == summing:
		return end + int(uint32(tagged>>2))
	default:
		return end + 8
	}
}

// appendSeries packs buckets whose own packed bytes are up to date.
func (r *Row) appendSeries(dst []byte, g *group, buckets []bucket) []byte {
	if !g.ordered() && len(buckets) > 0 {
		return append(dst, buckets[0].packed...)
	}
	previous := r.firstOrder(g)
	for i := range buckets {
		b := &buckets[i]
		step := wire.Zigzag(b.order - previous)
		previous = b.order
		switch {
		case !g.bare:
			dst = wire.AppendBytes(binary.AppendUvarint(dst, step), b.packed)
		case len(b.packed) == 1 && b.packed[0] == g.one[0]:
			dst = binary.AppendUvarint(dst, step<<1|1)
		default:
			dst = append(binary.AppendUvarint(dst, step<<1), b.packed...)
		}
	}
	return dst
}

// find returns the bucket with the given order. If there is none it adds one, or returns nil.
func (s *series) find(order int64, add bool) *bucket {
	at, found := len(s.buckets), false
	switch {
	case at > 0 && s.buckets[at-1].order == order:
		return &s.buckets[at-1]
	case at > 0 && s.buckets[at-1].order > order:
		at, found = slices.BinarySearchFunc(s.buckets, order, compareOrder)
	}
	if !found {
		if !add {
			return nil
		}
		s.buckets = slices.Insert(s.buckets, at, bucket{order: order})
	}
	return &s.buckets[at]
}

func compareOrder(b bucket, order int64) int { return int(b.order - order) }

// packEdits packs the series's edited buckets, and drops those whose events have all been taken back.
func (r *Row) packEdits(g *group, s *series) {
	for i := len(s.buckets) - 1; i >= 0; i-- {
		b := &s.buckets[i]
		if b.open != nil && g.revocable(b) && b.open.slots[g.events.at] <= 0 {
			s.buckets = slices.Delete(s.buckets, i, i+1)
		} else if b.open != nil {
			r.pack(g, b)
		}
	}
}

// since returns the buckets from a period on.
func (g *group) since(buckets []bucket, oldest int32) []bucket {
	for len(buckets) > 0 && g.period(&buckets[0]) < oldest {
		buckets = buckets[1:]
	}
	return buckets
}

// merge returns the slots of a window of buckets. They are valid until its next call.
func (r *Row) merge(g *group, buckets []bucket) []float64 {
	r.work.periodStates = r.work.periodStates[:0]
	switch {
	case len(buckets) == 0:
		return g.blank
	case len(buckets) == 1 && buckets[0].open != nil && g.plain:
		return buckets[0].open.slots
	}
	return r.mergeWithDigest(g, nil, buckets)
}

// mergeWithDigest is merge for a window that may go on into an archive. The caller may edit the slots.
func (r *Row) mergeWithDigest(g *group, older *digest, buckets []bucket) []float64 {
	r.work.periodStates = r.work.periodStates[:0]
	r.merged = append(r.merged[:0], g.blank...)
	// The latest come first, so that `last` and its like are settled at once.
	for i := len(buckets) - 1; i >= 0; i-- {
		r.mergePacked(g, r.merged, &buckets[i], true)
	}
	if older != nil {
		r.mergePacked(g, r.merged, &bucket{order: digestPeriod << g.shift, packed: older.packed}, true)
	}
	return r.merged
}
