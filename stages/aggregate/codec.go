package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"shoal/stages/wire"
)

// A row's state is stored as:
//
//	the latest activity, from which all other times are measured
//	for each group, its buckets: `by`, period, a bit for each slot that is not blank, those slots
//	the winning version of each id

// Load replaces the row's contents with stored state. Empty state is a new user.
func (r *Row) Load(state []byte) error {
	r.last, r.texts, r.versions, r.settled, r.expanded = NoTime, r.texts[:0], r.versions[:0], 0, false
	for i := range r.groups {
		r.groups[i].reset()
	}
	if len(state) == 0 {
		return nil
	}
	reader := wire.NewReader(state)
	if reader.Byte() != 0 {
		r.last = readSpan(&reader)
	}
	for _, g := range r.plan.groups {
		r.readBuckets(&reader, g)
	}
	for range reader.Count() {
		if e := Event(reader.Bytes()); !r.plan.Valid(e) || !r.plan.sources[e.Source()].versioned || r.Fold(e) != nil {
			return wire.ErrCorrupt
		}
	}
	r.settled = len(r.versions)
	if reader.Len() > 0 {
		return wire.ErrCorrupt
	}
	return reader.Err()
}

func (r *Row) origin() int64 {
	if r.last == NoTime {
		return 0
	}
	return r.last
}

func (r *Row) readBuckets(reader *wire.Reader, g *group) {
	held, key := &r.groups[g.index], bucketKey{}
	for range reader.Count() {
		if g.by != none {
			if by := reader.Bytes(); len(by) > 0 {
				key.by = wire.String(by)
			}
		}
		if g.unit != allTime {
			key.period += int32(reader.Int())
		}
		filled := reader.Take((len(g.types) + 7) / 8)
		if reader.Err() != nil {
			return
		}
		slots := held.add(g, key)
		for i, some := range filled {
			for ; some != 0; some &= some - 1 {
				at := 8*i + bits.TrailingZeros8(some)
				if at >= len(slots) {
					reader.Fail()
					return
				}
				switch g.types[at] {
				case countSlot:
					slots[at] = float64(reader.Uint())
				case scaledSlot:
					slots[at], _ = readStored(reader)
				case numberSlot:
					slots[at], _ = readNumber(reader)
				case timeSlot:
					slots[at] = float64(r.origin() - readSpan(reader))
				case textSlot:
					slots[at], r.texts = float64(len(r.texts)), append(r.texts, wire.String(reader.Bytes()))
				}
			}
		}
		for _, at := range g.texts {
			if math.IsNaN(slots[at]) && !math.IsNaN(slots[at-1]) {
				reader.Fail() // a time with no text to point at
			}
		}
	}
	held.sorted = len(held.list)
}

// Append stores the row, without the periods that have left every window by the clock. It appends
// nothing if nothing is left. A user's own later events expire nothing, as one may yet be removed.
func (r *Row) Append(dst []byte, clock int64) []byte {
	r.settleVersions()
	start, kept := len(dst), len(r.versions)
	if r.last == NoTime {
		dst = append(dst, 0)
	} else {
		dst = appendSpan(append(dst, 1), r.last)
	}
	for _, g := range r.plan.groups {
		held := &r.groups[g.index]
		held.sort()
		if g.unit != allTime {
			oldest := r.plan.windowStart(clock, g.unit, g.keep)
			held.list = slices.DeleteFunc(held.list, func(b bucket) bool { return b.period < oldest })
			held.markSorted()
		}
		if len(held.list) > MaxEntries {
			r.capEntries(g)
		}
		kept += len(held.list)
		dst = r.appendBuckets(dst, g)
	}
	if kept == 0 {
		return dst[:start]
	}
	dst = binary.AppendUvarint(dst, uint64(len(r.versions)))
	for _, v := range r.versions {
		dst = wire.AppendBytes(dst, v.event)
	}
	return dst
}

// MaxEntries is the most values of one `by` that a row keeps apart. The events of the rest count under OtherEntry.
const (
	MaxEntries = 200_000
	OtherEntry = "(other)"
)

// capEntries keeps the values that sort first, which are the same ones in any order of arrival.
func (r *Row) capEntries(g *group) {
	held := &r.groups[g.index]
	end, entries := 0, 0
	for ; end < len(held.list); end++ {
		if by := held.list[end].by; by != OtherEntry && (end == 0 || by != held.list[end-1].by) {
			if entries++; entries > MaxEntries {
				break
			}
		}
	}
	excess := slices.Clone(held.list[end:])
	held.list = held.list[:end]
	held.markSorted()
	for _, b := range excess {
		other := held.find(g, bucketKey{OtherEntry, b.period})
		r.merge(g, other, held.slotsAt(g, b.at))
		for _, c := range g.cells {
			if c.kind == seen { // these buckets are of one period
				other[c.at] = min(other[c.at], 1)
			}
		}
	}
	held.sort()
}

func (r *Row) appendBuckets(dst []byte, g *group) []byte {
	held, previous := &r.groups[g.index], bucketKey{}
	dst = binary.AppendUvarint(dst, uint64(len(held.list)))
	for _, b := range held.list {
		if g.by != none && b.by == previous.by {
			dst = append(dst, 0)
		} else if g.by != none {
			dst = wire.AppendBytes(dst, b.by)
		}
		if g.unit != allTime {
			dst = binary.AppendVarint(dst, int64(b.period-previous.period))
		}
		previous = b.bucketKey
		filled, slots := len(dst), held.slotsAt(g, b.at)
		dst = appendFilled(dst, slots, g.blank)
		for i, some := range dst[filled:] {
			for ; some != 0; some &= some - 1 {
				at := 8*i + bits.TrailingZeros8(some)
				switch slot := slots[at]; g.types[at] {
				case countSlot:
					dst = binary.AppendUvarint(dst, uint64(slot))
				case scaledSlot:
					dst = appendScaled(dst, slot)
				case numberSlot:
					dst = appendNumber(dst, slot)
				case timeSlot:
					dst = appendSpan(dst, r.origin()-int64(slot))
				case textSlot:
					dst = wire.AppendBytes(dst, r.texts[int(slot)])
				}
			}
		}
	}
	return dst
}

// appendFilled appends a bit for each slot that is not blank, with no branch on which those are.
func appendFilled(dst []byte, slots, blank []float64) []byte {
	for from := 0; from < len(slots); from += 8 {
		var some uint64
		for at := min(from+8, len(slots)) - 1; at >= from; at-- {
			differs := math.Float64bits(slots[at]) ^ math.Float64bits(blank[at])
			some = some<<1 | (differs|-differs)>>63
		}
		dst = append(dst, byte(some))
	}
	return dst
}
