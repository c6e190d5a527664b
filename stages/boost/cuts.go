package boost

import (
	"math"
	"slices"

	"shoal/internal/num"
)

// cutSample is how many rows place a column's cuts.
const cutSample = 8192

// Cuts part a column's values into bins: a value belongs above each cut that it exceeds.
// Missing values share bin 0, below every number.
type Cuts []float32

// QuantileCuts spreads at most that many bins evenly over the values, except that a much repeated one takes only one.
func QuantileCuts(values []float32, bins int) Cuts {
	var cuts Cuts
	if slices.ContainsFunc(values, isMissing) {
		cuts = append(cuts, -math.MaxFloat32)
	}
	sorted := SortedSample(values)
	var ends []int // where each run of equal values but the last ends
	for i := 1; i < len(sorted); i++ {
		if sorted[i] != sorted[i-1] {
			ends = append(ends, i)
		}
	}
	start := 0
	for run, end := range ends {
		cutsLeft := bins - 1 - len(cuts)
		roomForAll := len(ends)-run <= cutsLeft
		binIsFull := (end-start)*(cutsLeft+1) >= len(sorted)-start
		if cutsLeft > 0 && (roomForAll || binIsFull) {
			cuts = append(cuts, between(sorted[end-1], sorted[end]))
			start = end
		}
	}
	return cuts
}

// Bin counts the cuts below x.
func (c Cuts) Bin(x float32) int {
	if len(c) == 0 {
		return 0
	}
	at := 0
	for size := len(c); size > 1; size -= size / 2 {
		at += -num.OneIf(x > c[at+size/2]) & (size / 2)
	}
	return at + num.OneIf(x > c[at])
}

// Between returns a cut half way between two bins, for when those between them are empty.
func (c Cuts) Between(low, high int) float32 { return between(c[low], c[high-1]) }

// between returns the midpoint, or low where rounding would take it to high.
func between(low, high float32) float32 {
	middle := low/2 + high/2
	if middle >= low && middle < high {
		return middle
	}
	return low
}

// SortedSample returns, in order, an even sample of the values that are not missing.
func SortedSample(values []float32) []float32 {
	size := min(len(values), cutSample)
	sample := make([]float32, 0, size)
	for i := range size {
		x := values[i*len(values)/size]
		if !isMissing(x) {
			sample = append(sample, x)
		}
	}
	slices.Sort(sample)
	return sample
}

func isMissing(x float32) bool { return math.IsNaN(float64(x)) }
