package aggregate

import (
	"encoding/binary"
	"math"
	"math/bits"

	"shoal/internal/wire"
)

// bucket is one period's cells, for one value of `by`. Only those that an event touches are unpacked.
//
// Packed, it is a bit for each cell that is not blank, and then those cells. A bare one is its only cell.
type bucket struct {
	// order is the period, shifted to make room for a bit that is set if the bucket's events are revocable.
	order  int64
	packed []byte
	open   *openBucket
}

// openBucket is an unpacked bucket.
type openBucket struct {
	slots []float64
	// edited says that the slots differ from what is packed, and buffer is where they are packed again.
	edited bool
	buffer []byte
	// stale are the cells whose value left with a removed event, and that wait for a rescan.
	stale []*cell
}

func (g *group) period(b *bucket) int32 { return int32(b.order >> g.shift) }

func (g *group) revocable(b *bucket) bool { return b.order&int64(g.shift) != 0 }

// unpack opens the bucket, unless it is open.
func (r *Row) unpack(g *group, b *bucket) *openBucket {
	if b.open == nil {
		b.open = r.work.buckets.take()
		b.open.slots = append(b.open.slots[:0], g.blank...)
		b.open.stale = b.open.stale[:0]
		b.open.edited = false
		r.mergePacked(g, b.open.slots, b, false)
	}
	return b.open
}

// mergePacked adds a packed bucket to slots, which are either a window's or blank.
func (r *Row) mergePacked(g *group, slots []float64, b *bucket, window bool) {
	if len(b.packed) == 0 {
		return
	}
	packed, filled, at := b.packed, onlyCell, 0
	if !g.bare {
		at = min((len(g.cells)+7)/8, len(packed))
		filled = packed[:at]
	}
	for i, some := range filled {
		for ; some != 0; some &= some - 1 {
			index := 8*i + bits.TrailingZeros8(some)
			if index >= len(g.cells) || at >= len(packed) {
				r.pages.Fail(wire.ErrCorrupt)
				return
			}
			c := g.cells[index]
			// Most cells are counts and narrow sums, which are read here without a call.
			tagged, size := uint64(packed[at]), 1
			if len(packed) >= 8 {
				tagged, size = wire.Leading(wire.WordAt(packed, at))
			} else if tagged >= 0x80 {
				size = math.MaxInt
			}
			sum := slots[c.at] + scaledOf(tagged)
			switch {
			case size <= 8 && c.kind == summing && tagged&3 != inFloatBits && math.Abs(sum) < largestExact:
				slots[c.at] = sum
			case size <= 8 && c.kind == counting:
				slots[c.at] += float64(int64(tagged))
			default:
				size = r.mergeCell(c, slots, packed[at:], g.period(b), window)
			}
			at += size
		}
	}
}

// mergeCell adds the cell that packed starts with, and returns its size.
func (r *Row) mergeCell(c *cell, slots []float64, packed []byte, period int32, window bool) int {
	reader := wire.NewReader(packed)
	switch c.kind {
	case counting:
		slots[c.at] += float64(reader.Uint())
	case summing:
		r.work.addStoredSum(&slots[c.at], &reader)
	case seen:
		mergeSeen(slots[c.at:], float64(reader.Small()), period, window)
	default:
		r.mergeOther(c, slots, &reader, window)
	}
	if reader.Err() != nil {
		r.pages.Fail(reader.Err())
	}
	return len(packed) - reader.Len()
}

var onlyCell = []byte{1}

// mergeSeen counts, in a window, each period once. Buckets come in the order of their periods.
func mergeSeen(slots []float64, events float64, period int32, window bool) {
	switch {
	case !window:
		slots[0] = events
	case period == digestPeriod:
		slots[0] += events
	case slots[1] != float64(period):
		slots[0]++
		slots[1] = float64(period)
	}
}

func (r *Row) mergeOther(c *cell, slots []float64, reader *wire.Reader, window bool) {
	w := &r.work
	var x extreme
	switch c.kind {
	case summarising, summarisingText:
		if window {
			w.periodStates = append(w.periodStates, periodState{c, reader.Bytes()})
		} else {
			state := w.state(&slots[c.at])
			*state = append(*state, reader.Bytes()...)
		}
		return
	case decaying, decayingCount:
		at := r.readTime(reader)
		c.addDecaying(slots, float64(at), readNumber(reader).value)
		return
	case least, greatest:
		x.rank = readNumber(reader).value
	case earliest, latest:
		x.rank = float64(r.readTime(reader))
	case firstNumber, lastNumber:
		x.rank = float64(r.readTime(reader))
		x.number = readNumber(reader).value
	case firstText, lastText:
		x.rank = float64(r.readTime(reader))
		x.text = wire.String(reader.Bytes())
	}
	var ties float64
	if c.ties != none {
		ties = float64(reader.Small())
	}
	if !math.IsNaN(x.rank) { // as a blank bare cell is
		w.offer(c, slots, x, ties)
	}
}

// pack brings the bucket's packed bytes up to date.
func (r *Row) pack(g *group, b *bucket) {
	open := b.open
	if open == nil || !open.edited {
		return
	}
	open.buffer = r.appendBucket(open.buffer[:0], g, open.slots)
	b.packed, open.edited = open.buffer, false
}

func (r *Row) appendBucket(dst []byte, g *group, slots []float64) []byte {
	start, filled := len(dst), onlyCell
	if !g.bare {
		dst = appendFilled(dst, g, slots)
		filled = dst[start:]
	}
	for i, some := range filled {
		for ; some != 0; some &= some - 1 {
			c := g.cells[8*i+bits.TrailingZeros8(some)]
			switch slot := slots[c.at]; {
			case c.kind == summing && slot < wideStep:
				dst = wire.AppendUint(dst, tagScaled(int64(slot)))
			case c.kind == counting:
				dst = binary.AppendUvarint(dst, uint64(max(int64(slot), 0)))
			default:
				dst = r.appendCell(dst, c, slots)
			}
		}
	}
	return dst
}

func (r *Row) appendCell(dst []byte, c *cell, slots []float64) []byte {
	first := slots[c.at]
	switch c.kind {
	case counting, seen:
		dst = binary.AppendUvarint(dst, uint64(max(int64(first), 0)))
	case summing:
		dst = r.work.appendSum(dst, first)
	case summarising, summarisingText:
		dst = wire.AppendBytes(dst, *r.work.state(&first))
	case least, greatest:
		dst = appendNumber(dst, first)
	case earliest, latest:
		dst = r.appendTime(dst, int64(first))
	case firstText, lastText:
		dst = wire.AppendBytes(r.appendTime(dst, int64(first)), r.work.text(slots[c.at+1]))
	default:
		dst = appendNumber(r.appendTime(dst, int64(first)), slots[c.at+1])
	}
	if c.ties != none {
		dst = wire.AppendUint(dst, uint64(int64(max(slots[c.ties], 0))))
	}
	return dst
}

// appendFilled appends a bit for each cell that is not blank, with no branch on which those are.
func appendFilled(dst []byte, g *group, slots []float64) []byte {
	for from := 0; from < len(g.firsts); from += 8 {
		var some uint64
		for i, at := range g.firsts[from:min(from+8, len(g.firsts))] {
			differs := math.Float64bits(slots[at]) ^ math.Float64bits(g.blank[at])
			some |= (differs | -differs) >> 63 << (i & 7)
		}
		dst = append(dst, byte(some))
	}
	return dst
}

// Times are stored as the distance from the row's origin.
func (r *Row) appendTime(dst []byte, at int64) []byte { return appendSpan(dst, at-r.origin*Day) }

func (r *Row) readTime(reader *wire.Reader) int64 { return r.origin*Day + readSpan(reader) }
