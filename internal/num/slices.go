package num

// Pick returns a new slice of the values at the given positions, in that order.
func Pick[T any, I int | int32](values []T, positions []I) []T {
	picked := make([]T, len(positions))
	for to, from := range positions {
		picked[to] = values[from]
	}
	return picked
}

// Sequence returns the numbers from 0 to n-1.
func Sequence[I int | int32](n int) []I {
	numbers := make([]I, n)
	for i := range numbers {
		numbers[i] = I(i)
	}
	return numbers
}

// Indicator returns 1 if the condition holds, and 0 otherwise.
func Indicator(holds bool) float64 { return float64(OneIf(holds)) }

// OneIf is Indicator for counting. It compiles to code without a branch.
func OneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// Clamp holds x between low and high. It is quicker than min and max, which must care for NaN.
func Clamp(x, low, high float64) float64 {
	if x < low {
		return low
	}
	if x > high {
		return high
	}
	return x
}
