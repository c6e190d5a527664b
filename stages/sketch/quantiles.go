package sketch

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"shoal/internal/wire"
)

// Quantiles summarises numbers by rank. It is exact for up to 150 values, and for several hundred if they are
// amounts of money or counts. Beyond that it is within 1%, unless the values densely fill more than seven powers
// of ten.
//
// A state is a grid, the number of values, and then bins in ascending order. A bin is its count, doubled, plus 1 if
// its key is not the one after the previous bin's; in that case the difference follows. Adding a value never makes a
// state shorter, so the grid that it ends on does not depend on order.
type Quantiles struct {
	grid     grid
	total    uint64
	bins     []bin
	incoming []bin
	merged   []bin
	fitted   bool // bins is on the grid that its state would be on
	encoded  []byte
}

// More than manyValues numbers stay exact only if they take at most fewBins different values. So a state with more
// of both cannot become exact by losing one, and a large user's amendments need no rebuilding.
const (
	manyValues = 4096
	fewBins    = 32
)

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

// readHeader returns a reader that is at the first bin.
func readHeader(state []byte) (on grid, total uint64, bins wire.Reader) {
	bins = wire.NewReader(state)
	on = min(grid(bins.Byte()), coarsestGrid)
	return on, bins.Uint(), bins
}

// Add returns state with a number added. One that is not finite is left out.
func (q *Quantiles) Add(state []byte, value float64) []byte {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return state
	}
	if len(state) == 0 {
		state = append(state, byte(hundredthsGrid), 0)
	}
	on, total, reader := readHeader(state)
	key, ok := on.key(value)
	if ok {
		firstBin := len(state) - reader.Len()
		var header [binary.MaxVarintLen64]byte
		state = insertKey(state, firstBin, key)
		state = slices.Replace(state, 1, firstBin, binary.AppendUvarint(header[:0], total+1)...)
		if len(state) <= MaxBytes && (on >= logGrid || total < manyValues) {
			return state
		}
	}
	q.Reset()
	q.Merge(state)
	if !ok {
		key, _ = floatGrid.key(value)
		q.incoming = append(q.incoming[:0], bin{key: key, count: 1})
		q.total++
		q.mergeIncoming(floatGrid)
	}
	q.fitted = false
	return q.Append(state[:0])
}

// insertKey rewrites only the key's bin and the one after it.
func insertKey(state []byte, firstBin int, key int64) []byte {
	reader := wire.NewReader(state[firstBin:])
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

// Remove returns state without a number that was added to it, unless the rest might belong on a finer grid.
func (q *Quantiles) Remove(state []byte, value float64) (after []byte, ok bool) {
	q.Reset()
	q.Merge(state)
	key, held := q.grid.key(value)
	at, found := slices.BinarySearchFunc(q.bins, key, func(b bin, key int64) int { return cmp.Compare(b.key, key) })
	if !held || !found {
		return state, false
	}
	q.total--
	q.bins[at].count--
	if q.bins[at].count == 0 {
		q.bins = slices.Delete(q.bins, at, at+1)
	}
	if len(q.bins) > 0 && !q.needsItsGrid() {
		return state, false
	}
	return q.Append(state[:0]), true
}

// needsItsGrid reports whether it is certain that no finer grid would do for the union.
func (q *Quantiles) needsItsGrid() bool {
	switch q.grid {
	case hundredthsGrid:
		return true
	case floatGrid:
		return slices.ContainsFunc(q.bins, func(b bin) bool {
			_, whole := hundredthsGrid.key(floatGrid.value(b.key))
			return !whole
		})
	default:
		return q.grid == logGrid && q.tooManyToBeExact()
	}
}

func (q *Quantiles) tooManyToBeExact() bool { return q.total > manyValues && len(q.bins) > fewBins }

// Reset empties the union.
func (q *Quantiles) Reset() {
	q.grid = hundredthsGrid
	q.total = 0
	q.bins = q.bins[:0]
	q.fitted = true
}

// Merge adds a state to the union.
func (q *Quantiles) Merge(state []byte) {
	if len(state) == 0 {
		return
	}
	on, total, reader := readHeader(state)
	q.total += total
	q.incoming = q.incoming[:0]
	var last bin
	for reader.Len() > 0 {
		last = readBin(&reader, last.key)
		q.incoming = append(q.incoming, last)
	}
	q.mergeIncoming(on)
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
	if q.tooManyToBeExact() {
		q.coarsen(max(q.grid, logGrid))
	}
	const surelyFits = MaxBytes/(2*binary.MaxVarintLen64) - 1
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
	dst = binary.AppendUvarint(append(dst, byte(q.grid)), q.total)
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
	rank, fraction := math.Modf(share * float64(q.total-1))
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
