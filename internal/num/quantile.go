package num

import (
	"math"
	"slices"
)

// Float is either width of floating-point number.
type Float interface{ ~float32 | ~float64 }

// Quantile returns the value below which the share p of the sorted values lie. There must be at least one.
// It interpolates linearly: definition 7 of Hyndman and Fan (1996), as in NumPy and R. Gonum lacks that one.
func Quantile[F Float](sorted []F, p float64) float64 {
	return QuantileFunc(len(sorted), p, func(i int) float64 { return float64(sorted[i]) })
}

// QuantileFunc is Quantile for n sorted values that are not in one slice.
func QuantileFunc(n int, p float64, at func(i int) float64) float64 {
	whole, part := math.Modf(p * float64(n-1))
	low := at(int(whole))
	if part == 0 {
		return low
	}
	return low + part*(at(int(whole)+1)-low)
}

// Bin returns how many of the rising edges are at or below x.
func Bin[F Float](edges []F, x F) int {
	const longestScan = 12 // counting a few costs less than the mispredictions of a search
	low, high := 0, len(edges)
	for high-low > longestScan {
		middle := (low + high) / 2
		if edges[middle] <= x {
			low = middle + 1
		} else {
			high = middle
		}
	}
	for _, edge := range edges[low:high] {
		low += OneIf(edge <= x)
	}
	return low
}

// EqualFrequency returns the edges that cut sorted values into at most that many bins, as even as ties allow.
// Each edge is the least value of a bin. What a run of ties leaves over is shared evenly by the bins after it.
func EqualFrequency[F Float](sorted []F, bins int) []F {
	var edges []F
	for ; bins > 1 && len(sorted) > 0; bins-- {
		// The ideal cut may fall within a run of ties, and must move to its start or its end.
		ideal := len(sorted) / bins
		start, _ := slices.BinarySearch(sorted, sorted[ideal])
		end := Bin(sorted, sorted[ideal])
		endIsNearer := end < len(sorted) && end-ideal < ideal-start
		if start == 0 || endIsNearer {
			sorted = sorted[end:]
		} else {
			sorted = sorted[start:]
		}
		if len(sorted) > 0 {
			edges = append(edges, sorted[0])
		}
	}
	return edges
}
