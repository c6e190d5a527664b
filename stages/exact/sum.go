// Package exact adds floating-point numbers with no rounding, so that a total does not depend on the order of its
// terms, and a term can be taken back without a trace.
package exact

import (
	"encoding/binary"
	"math"
	"slices"

	"shoal/internal/wire"
)

// Sum is a long accumulator (Kulisch and Miranker, SIAM Review 28(1), 1986) that holds only the digits in use.
// The zero Sum is 0.
type Sum struct {
	// The value is the total of digits[i] × 2^(digitBits × (lowest + i)).
	digits []int64
	lowest int
	// uncarried counts the additions since the digits were last brought into range.
	uncarried int
}

const (
	digitBits = 32
	// MaxFactor bounds the factor of AddTimes and the divisor of Quotient.
	MaxFactor = 1 << 15
	// An addition changes a digit by under 2^47, so this many cannot overflow one.
	mostUncarried = 1 << 15
	// No sum of float64s has a digit further from the point than this.
	furthestDigit = 40
)

// Reset makes the sum 0, and keeps its memory.
func (s *Sum) Reset() { *s = Sum{digits: s.digits[:0]} }

// Add adds a finite number.
func (s *Sum) Add(x float64) { s.AddTimes(x, 1) }

// AddTimes adds the exact product of a finite number and a whole one.
func (s *Sum) AddTimes(x float64, factor int64) {
	if x == 0 {
		return
	}
	if x < 0 {
		factor = -factor
	}
	fraction, exponent := math.Frexp(math.Abs(x))
	mantissa := uint64(fraction * (1 << 53))
	exponent -= 53
	shift := uint(exponent & (digitBits - 1))
	digits := s.span(exponent>>5, 3)
	digits[0] += factor * int64(uint32(mantissa<<shift))
	digits[1] += factor * int64(uint32(mantissa>>(digitBits-shift)))
	digits[2] += factor * int64(mantissa>>(2*digitBits-shift))
	s.added()
}

// span returns n digits from the given place up, making room for them if need be.
func (s *Sum) span(place, n int) []int64 {
	if len(s.digits) == 0 {
		s.lowest = place
	}
	for ; s.lowest > place; s.lowest-- {
		s.digits = slices.Insert(s.digits, 0, 0)
	}
	for s.lowest+len(s.digits) < place+n {
		s.digits = append(s.digits, 0)
	}
	return s.digits[place-s.lowest:][:n]
}

func (s *Sum) added() {
	s.uncarried++
	if s.uncarried == mostUncarried {
		s.carry()
	}
}

// carry gives the sum its one canonical form: each digit fits an int32, and neither end is zero.
func (s *Sum) carry() {
	s.uncarried = 0
	var carried int64
	for i, digit := range s.digits {
		digit += carried
		s.digits[i] = int64(int32(digit))
		carried = (digit - s.digits[i]) >> digitBits
	}
	s.digits = append(s.digits, carried)
	for len(s.digits) > 0 && s.digits[len(s.digits)-1] == 0 {
		s.digits = s.digits[:len(s.digits)-1]
	}
	for len(s.digits) > 0 && s.digits[0] == 0 {
		s.digits = slices.Delete(s.digits, 0, 1)
		s.lowest++
	}
}

// Whole returns the sum if it is a whole number that a float64 counts exactly up to.
func (s *Sum) Whole() (sum float64, ok bool) {
	s.carry()
	if len(s.digits) > 0 && (s.lowest < 0 || s.lowest+len(s.digits) > 2) {
		return 0, false
	}
	sum = s.Float()
	return sum, math.Abs(sum) < 1<<53
}

// Float returns the sum to within a unit in the last place, or an infinity if it is too large.
// Equal sums give equal results.
func (s *Sum) Float() float64 { return s.Quotient(1) }

// Quotient is Float for the sum divided by a positive number.
func (s *Sum) Quotient(divisor int64) float64 {
	s.carry()
	// Five digits of long division leave over 64 bits, however small the first digit is.
	var quotient [5]int64
	var remainder int64
	for i := range quotient {
		remainder <<= digitBits
		if i < len(s.digits) {
			remainder += s.digits[len(s.digits)-1-i]
		}
		quotient[i] = remainder / divisor
		remainder %= divisor
	}
	var value float64
	for _, digit := range slices.Backward(quotient[:]) {
		value = value/(1<<digitBits) + float64(digit)
	}
	return math.Ldexp(value, digitBits*(s.lowest+len(s.digits)-1))
}

// Append stores the sum. Equal sums give equal bytes, and 0 gives none.
func (s *Sum) Append(dst []byte) []byte {
	s.carry()
	if len(s.digits) == 0 {
		return dst
	}
	dst = binary.AppendVarint(dst, int64(s.lowest))
	for _, digit := range s.digits {
		dst = binary.LittleEndian.AppendUint32(dst, uint32(digit))
	}
	return dst
}

// AddStored adds a sum that Append stored.
func (s *Sum) AddStored(stored []byte) error {
	if len(stored) == 0 {
		return nil
	}
	lowest, size := binary.Varint(stored)
	if size <= 0 || lowest < -furthestDigit || lowest > furthestDigit || (len(stored)-size)%4 != 0 {
		return wire.ErrCorrupt
	}
	stored = stored[size:]
	digits := s.span(int(lowest), len(stored)/4)
	for i := range digits {
		digits[i] += int64(int32(binary.LittleEndian.Uint32(stored[4*i:])))
	}
	s.added()
	return nil
}
