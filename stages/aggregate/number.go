package aggregate

import (
	"encoding/binary"
	"math"

	"shoal/stages/wire"
)

// Sums are kept in ten-thousandths. Amounts of money are then whole numbers, which add
// exactly in any order (a refund cancels its purchase) and store in a few bytes.
const scale = 10_000

// The low two bits of a stored number or time say what its other bits count.
const (
	inUnits = iota
	inHundredths
	inTenThousandths
	inFloatBits
)

const largestExact = 1 << 53

// appendScaled stores a number of ten-thousandths.
func appendScaled(dst []byte, scaled float64) []byte {
	if !(math.Abs(scaled) < largestExact) || float64(int64(scaled)) != scaled {
		return appendFloatBits(dst, scaled)
	}
	switch n := int64(scaled); {
	case n%scale == 0:
		return appendTagged(dst, n/scale, inUnits)
	case n%100 == 0:
		return appendTagged(dst, n/100, inHundredths)
	default:
		return appendTagged(dst, n, inTenThousandths)
	}
}

// appendNumber stores any number exactly.
func appendNumber(dst []byte, value float64) []byte {
	if scaled := math.RoundToEven(value * scale); math.Abs(scaled) < largestExact && scaled/scale == value {
		return appendScaled(dst, scaled)
	}
	return appendFloatBits(dst, value)
}

func appendFloatBits(dst []byte, value float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, inFloatBits), math.Float64bits(value))
}

func appendTagged(dst []byte, n int64, tag uint64) []byte {
	return wire.AppendUint(dst, wire.Zigzag(n)<<2|tag)
}

var tenThousandthsIn = [4]int64{inUnits: scale, inHundredths: 100, inTenThousandths: 1}

// readStored reads a number that either function stored. It is in ten-thousandths if decimal is true.
func readStored(r *wire.Reader) (stored float64, decimal bool) {
	u := r.Uint()
	if u&3 == inFloatBits {
		return math.Float64frombits(r.Fixed()), false
	}
	return float64(wire.Unzigzag(u>>2) * tenThousandthsIn[u&3]), true
}

// readNumber reads what appendNumber stored, both as it was and in ten-thousandths.
func readNumber(r *wire.Reader) (value, scaled float64) {
	stored, decimal := readStored(r)
	if decimal {
		return stored / scale, stored
	}
	return stored, stored * scale
}

// Day is a day in microseconds, the unit of every time in the stages.
const Day = 86_400 * second

const second = 1_000_000

var microsIn = [4]int64{Day, second, 1000, 1}

// appendSpan stores a difference of times in the coarsest unit that keeps it exact.
func appendSpan(dst []byte, span int64) []byte {
	switch {
	case span%Day == 0:
		return appendTagged(dst, span/Day, 0)
	case span%second == 0:
		return appendTagged(dst, span/second, 1)
	case span%1000 == 0:
		return appendTagged(dst, span/1000, 2)
	default:
		return appendTagged(dst, span, 3)
	}
}

func readSpan(r *wire.Reader) int64 {
	u := r.Uint()
	return wire.Unzigzag(u>>2) * microsIn[u&3]
}
