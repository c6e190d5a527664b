package codec

import (
	"math"
	"strconv"
)

// Rounded keeps that many significant digits of x, or all the whole ones where there are as many.
func Rounded(x float64, digits int) string {
	if math.Abs(x) >= math.Pow10(digits-1) {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', digits, 64)
}

// Amount is a finite x at a glance: 0.125, 35,070 or 4.6M.
func Amount(x float64) string {
	size := math.Abs(x)
	switch {
	case size >= 999.5e9:
		return strconv.FormatFloat(x, 'g', 3, 64)
	case size >= 999.5e6:
		return Amount(x/1e9) + "G"
	case size >= 1e6:
		return Amount(x/1e6) + "M"
	case size >= 100:
		return Count(int64(math.Round(x)))
	}
	return Rounded(x, 3)
}

// Count groups digits in threes.
func Count[T int | int32 | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
