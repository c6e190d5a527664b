package describe

import (
	"math"
	"strconv"
)

// Number is a statistic. In JSON it has seven significant digits, and is null where it is undefined, which is NaN here.
type Number float64

var undefined = Number(math.NaN())

// Defined reports whether n is finite.
func (n Number) Defined() bool { return !math.IsNaN(float64(n)) && !math.IsInf(float64(n), 0) }

// MarshalJSON writes a number or null.
func (n Number) MarshalJSON() ([]byte, error) {
	if !n.Defined() {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(n), 'g', 7, 64), nil
}

// UnmarshalJSON reads a number or null.
func (n *Number) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		*n = undefined
		return nil
	}
	x, err := strconv.ParseFloat(string(text), 64)
	*n = Number(x)
	return err
}

// ratio is undefined when whole is zero.
func ratio[T int | int32 | int64 | float64 | Number](part, whole T) Number {
	if whole == 0 {
		return undefined
	}
	return Number(float64(part) / float64(whole))
}

// first returns at most n elements.
func first[T any](list []T, n int) []T { return list[:min(n, len(list))] }
