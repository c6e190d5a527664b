package classify

import (
	"math"
	"slices"

	"shoal/internal/num"
)

const (
	maxBins = 256
	// cutSample is how many rows place a column's cuts.
	cutSample = 8192
)

// binned is a table with each value replaced by the number of its quantile bin, so that finding a
// split needs a histogram instead of a sort. Missing values share bin 0, below every number.
type binned struct {
	columns [][]uint8
	// cuts[j][b] parts bin b from bin b+1: a value belongs above it when it is greater.
	cuts [][]float32
}

func binTable(t Table, bins int) *binned {
	b := &binned{make([][]uint8, len(t.Columns)), make([][]float32, len(t.Columns))}
	num.Parallel(len(t.Columns), func(j int) {
		values := t.column(j)
		cuts := quantileCuts(values, bins)
		column := make([]uint8, len(values))
		for i, x := range values {
			column[i] = binOf(cuts, x)
		}
		b.columns[j], b.cuts[j] = column, cuts
	})
	return b
}

func (t Table) column(j int) []float32 {
	values := make([]float32, t.Len())
	for i := range values {
		values[i] = t.Values[i*len(t.Columns)+j]
	}
	return values
}

// binOf counts the cuts below x.
func binOf(cuts []float32, x float32) uint8 {
	if len(cuts) == 0 || !(x > cuts[0]) {
		return 0
	}
	at := 0
	for size := len(cuts); size > 1; size -= size / 2 {
		step := 0
		if x > cuts[at+size/2] {
			step = 1
		}
		at += step * (size / 2)
	}
	return uint8(at + 1)
}

// quantileCuts spreads the bins evenly over the rows, except that a much repeated value takes only one.
func quantileCuts(values []float32, bins int) []float32 {
	var cuts []float32
	if slices.ContainsFunc(values, isMissing) {
		cuts = append(cuts, -math.MaxFloat32)
	}
	sorted := sortedSample(values)
	bins -= len(cuts)
	edges := slices.Compact(slices.Clone(sorted))
	if len(edges) > bins {
		edges = num.EqualFrequency(sorted, bins)
	}
	for _, edge := range edges {
		if at, _ := slices.BinarySearch(sorted, edge); at > 0 {
			cuts = append(cuts, between(sorted[at-1], edge))
		}
	}
	return cuts
}

// sortedSample returns up to cutSample of the values that are not missing.
func sortedSample(values []float32) []float32 {
	size := min(len(values), cutSample)
	sample := make([]float32, 0, size)
	for i := range size {
		if x := values[i*len(values)/size]; !isMissing(x) {
			sample = append(sample, x)
		}
	}
	slices.Sort(sample)
	return sample
}

// between returns the midpoint, or low where rounding would take it to high.
func between(low, high float32) float32 {
	if middle := low/2 + high/2; middle >= low && middle < high {
		return middle
	}
	return low
}
