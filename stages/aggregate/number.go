package aggregate

import (
	"encoding/binary"
	"math"

	"shoal/internal/wire"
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

// number is a value, which is NaN if it is missing, and the same in ten-thousandths if that is exact, or else NaN.
type number struct{ value, scaled float64 }

func (n number) negated() number { return number{-n.value, -n.scaled} }

// appendScaled stores a number of ten-thousandths.
func appendScaled(dst []byte, n int64) []byte { return wire.AppendUint(dst, tagScaled(n)) }

func tagScaled(n int64) uint64 {
	tag := uint64(inTenThousandths)
	if n%scale == 0 {
		n, tag = n/scale, inUnits
	} else if n%100 == 0 {
		n, tag = n/100, inHundredths
	}
	return wire.Zigzag(n)<<2 | tag
}

// appendNumber stores any number exactly.
func appendNumber(dst []byte, value float64) []byte {
	if whole := int64(value); math.Abs(value) < 1<<32 && float64(whole) == value {
		return appendTagged(dst, whole, inUnits)
	}
	scaled := math.RoundToEven(value * scale)
	if math.Abs(scaled) < largestExact && scaled/scale == value {
		return appendScaled(dst, int64(scaled))
	}
	return binary.LittleEndian.AppendUint64(append(dst, inFloatBits), math.Float64bits(value))
}

func appendTagged(dst []byte, n int64, tag uint64) []byte {
	return wire.AppendUint(dst, wire.Zigzag(n)<<2|tag)
}

var tenThousandthsIn = [4]int64{inUnits: scale, inHundredths: 100, inTenThousandths: 1}

func scaledOf(tagged uint64) float64 {
	return float64(wire.Unzigzag(tagged>>2) * tenThousandthsIn[tagged&3])
}

// readNumber reads what appendNumber stored.
func readNumber(r *wire.Reader) number {
	tagged := r.Uint()
	if tagged&3 == inFloatBits {
		return number{math.Float64frombits(r.Fixed()), math.NaN()}
	}
	scaled := scaledOf(tagged)
	return number{scaled / scale, scaled}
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

func readSpan(r *wire.Reader) int64 { return spanOf(r.Uint()) }

func spanOf(tagged uint64) int64 { return wire.Unzigzag(tagged>>2) * microsIn[tagged&3] }
