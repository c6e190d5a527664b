package sketch

import (
	"encoding/binary"
	"math"

	"shoal/internal/wire"
)

// Moments gives standard deviations. Floating-point updates such as Welford's depend on order in their last digits,
// which can put a user on either side of an edge. So it rounds each value to twelve decimal places and keeps the
// count, the sum and the sum of squares as integers, with no further rounding.
//
// A state is those three. The count is 0 once a value has been beyond LargestMoment, and there is then no answer.
type Moments struct {
	count        uint64
	sum, squares wide
	overflowed   bool
}

const momentScale = 1e12

// LargestMoment is the largest magnitude that Moments takes. A trillion such values still fit its integers.
const LargestMoment = 1e23

// Add returns state with a number added.
func (m *Moments) Add(state []byte, value float64) []byte {
	m.Reset()
	m.Merge(state)
	m.count++
	if !(math.Abs(value) <= LargestMoment) {
		m.overflowed = true
		return m.Append(state[:0])
	}
	scaled, square := powers(value)
	m.sum.add(&scaled)
	m.squares.add(&square)
	return m.Append(state[:0])
}

// Remove returns state without a number that was added to it.
func (m *Moments) Remove(state []byte, value float64) (after []byte, ok bool) {
	m.Reset()
	m.Merge(state)
	if m.count == 0 {
		return state, false
	}
	scaled, square := powers(-value)
	square.negate()
	m.count--
	m.sum.add(&scaled)
	m.squares.add(&square)
	return m.Append(state[:0]), true
}

func powers(value float64) (scaled, square wide) {
	scaled = wideOf(math.RoundToEven(math.Abs(value) * momentScale))
	square.addProduct(&scaled, &scaled)
	if value < 0 {
		scaled.negate()
	}
	return scaled, square
}

// Reset empties the union.
func (m *Moments) Reset() { *m = Moments{} }

// Merge adds a state to the union.
func (m *Moments) Merge(state []byte) {
	if len(state) == 0 {
		return
	}
	reader := wire.NewReader(state)
	count := reader.Uint()
	if count == 0 {
		m.overflowed = true
		return
	}
	m.count += count
	sum, squares := readWide(&reader), readWide(&reader)
	m.sum.add(&sum)
	m.squares.add(&squares)
}

// Append writes the union as a state.
func (m *Moments) Append(dst []byte) []byte {
	switch {
	case m.overflowed:
		return append(dst, 0)
	case m.count == 0:
		return dst
	}
	dst = binary.AppendUvarint(dst, m.count)
	return m.squares.append(m.sum.append(dst))
}

// StdDev returns the sample standard deviation of the union, or NaN if it has fewer than two values.
func (m *Moments) StdDev() float64 {
	if m.count < 2 || m.overflowed {
		return math.NaN()
	}
	sum := m.sum.abs()
	var spread wide // count·squares - sum²
	spread.addProduct(&sum, &sum)
	spread.negate()
	spread.addProduct(&wide{m.count}, &m.squares)
	n := float64(m.count)
	return math.Sqrt(spread.float()/(n*(n-1))) / momentScale
}
