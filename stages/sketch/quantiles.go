package sketch

import (
	"encoding/binary"
	"math"
	"slices"

	"shoal/stages/wire"
)

// Quantiles summarises numbers by rank. It is exact for up to 150 different values, and for several hundred if they
// are amounts of money or counts. Beyond that it is within 1%, unless the values densely fill more than seven powers
// of ten.
//
// A state is a grid, and then bins in ascending order. A bin is its count, doubled, plus 1 if its key is not the one
// after the previous bin's; in that case the difference follows. Adding a value never makes a state shorter, so the
// grid that it ends on does not depend on order.
type Quantiles struct {
	grid     grid
	bins     []bin
	incoming []bin
	merged   []bin
	fitted   bool // bins is known to fit in MaxBytes
	encoded  []byte
}

type bin struct {
	key   int64
	count uint64
}

// appendBin wraps around where keys are far apart, and so does readBin.
func appendBin(dst []byte, b bin, previous int64) []byte {
	if b.key == previous+1 {
		return binary.AppendUvarint(dst, b.count<<1)
	}
	dst = binary.AppendUvarint(dst, b.count<<1|1)
	return binary.AppendVarint(dst, b.key-previous)
}

func readBin(reader *wire.Reader, previous int64) bin {
	head := reader.Uint()
	if head&1 == 0 {
		return bin{key: previous + 1, count: head >> 1}
	}
	return bin{key: previous + reader.Int(), count: head >> 1}
}

func gridOf(state []byte) grid { return min(grid(state[0]), coarsestGrid) }

// Add returns state with a number added. One that is not finite is left out.
func (q *Quantiles) Add(state []byte, value float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return state
	}
	if len(state) == 0 {
		state = append(state, byte(hundredthsGrid))
	}
	key, ok := gridOf(state).key(value)
	if ok {
		state = insertKey(state, key)
		if len(state) <= MaxBytes {
			return state
		}
	}
	q.Reset()
	q.Merge(state)
	if !ok {
		key, _ = floatGrid.key(value)
		q.incoming = append(q.incoming[:0], bin{key: key, count: 1})
		q.mergeIncoming(floatGrid)
	}
	q.fitted = false
	return q.Append(state[:0])
}

// insertKey rewrites only the key's bin and the one after it.
func insertKey(state []byte, key int64) []byte {
	reader := wire.NewReader(state[1:])
	var previous int64
	for reader.Len() > 0 {
		start := len(state) - reader.Len()
		held := readBin(&reader, previous)
		if held.key < key {
			previous = held.key
			continue
		}
		var buffer [4 * binary.MaxVarintLen64]byte
		replacement := buffer[:0]
		if held.key == key {
			held.count++
		} else {
			replacement = appendBin(replacement, bin{key: key, count: 1}, previous)
			previous = key
		}
		replacement = appendBin(replacement, held, previous)
		return slices.Replace(state, start, len(state)-reader.Len(), replacement...)
	}
	return appendBin(state, bin{key: key, count: 1}, previous)
}

// Reset empties the union.
func (q *Quantiles) Reset() {
	q.grid = hundredthsGrid
	q.bins = q.bins[:0]
	q.fitted = true
}

// Merge adds a state to the union.
func (q *Quantiles) Merge(state []byte) {
	if len(state) == 0 {
		return
	}
	q.incoming = q.incoming[:0]
	reader := wire.NewReader(state[1:])
	var last bin
	for reader.Len() > 0 {
		last = readBin(&reader, last.key)
		q.incoming = append(q.incoming, last)
	}
	q.mergeIncoming(gridOf(state))
}

func (q *Quantiles) mergeIncoming(from grid) {
	if len(q.bins) == 0 {
		q.grid = from
		q.bins, q.incoming = q.incoming, q.bins
		return
	}
	q.coarsen(max(q.grid, from))
	held, incoming := q.bins, convertBins(q.incoming, from, q.grid)
	merged := q.merged[:0]
	for len(held) > 0 && len(incoming) > 0 {
		switch {
		case held[0].key < incoming[0].key:
			merged = append(merged, held[0])
			held = held[1:]
		case held[0].key > incoming[0].key:
			merged = append(merged, incoming[0])
			incoming = incoming[1:]
		default:
			merged = append(merged, bin{key: held[0].key, count: held[0].count + incoming[0].count})
			held, incoming = held[1:], incoming[1:]
		}
	}
	q.bins, q.merged = append(append(merged, held...), incoming...), q.bins
	q.fitted = false
	if len(q.bins) > MaxBytes {
		q.fit() // now, so that a long window does not merge ever longer lists
	}
}

func (q *Quantiles) coarsen(to grid) {
	q.bins = convertBins(q.bins, q.grid, to)
	q.grid = to
}

func convertBins(bins []bin, from, to grid) []bin {
	if from == to {
		return bins
	}
	converted := bins[:0]
	for _, b := range bins {
		b.key = from.convert(b.key, to)
		if last := len(converted) - 1; last >= 0 && converted[last].key == b.key {
			converted[last].count += b.count
		} else {
			converted = append(converted, b)
		}
	}
	return converted
}

// fit coarsens the union as far as storing it would, so that a window reads the same however it was put together.
func (q *Quantiles) fit() {
	const surelyFits = MaxBytes / (2 * binary.MaxVarintLen64)
	for !q.fitted && len(q.bins) > surelyFits && q.grid < coarsestGrid {
		q.encoded = q.encode(q.encoded[:0])
		if len(q.encoded) <= MaxBytes {
			break
		}
		q.coarsen(q.grid + 1)
	}
	q.fitted = true
}

func (q *Quantiles) encode(dst []byte) []byte {
	dst = append(dst, byte(q.grid))
	var previous int64
	for _, b := range q.bins {
		dst = appendBin(dst, b, previous)
		previous = b.key
	}
	return dst
}

// Append writes the union as a state.
func (q *Quantiles) Append(dst []byte) []byte {
	if len(q.bins) == 0 {
		return dst
	}
	q.fit()
	return q.encode(dst)
}

// Quantile returns the number that the given share of the union lies below, or NaN if the union is empty.
// Between two values it interpolates, as pandas and PostgreSQL's percentile_cont do.
func (q *Quantiles) Quantile(share float64) float64 {
	q.fit()
	var total uint64
	for _, b := range q.bins {
		total += b.count
	}
	rank, fraction := math.Modf(share * float64(total-1))
	var seen uint64
	for i, b := range q.bins {
		seen += b.count
		if float64(seen) <= rank {
			continue
		}
		below := q.grid.value(b.key)
		if fraction == 0 || float64(seen) > rank+1 || i == len(q.bins)-1 {
			return below
		}
		return below*(1-fraction) + q.grid.value(q.bins[i+1].key)*fraction
	}
	return math.NaN()
}
