package cluster

import (
	"math/rand/v2"
	"slices"

	"shoal/internal/num/matrix"
)

// A count takes only whole values, so its rows lie on sheets with nothing between them, and density alone would
// make a cluster of each sheet. Spreading every value evenly up to halfway to its neighbours fills those spaces,
// as dithering does for an image, and leaves the real spaces between groups.

// leastSteps is how many distinct values make a column a count. With fewer, the values themselves may be the groups.
const leastSteps = 5

// dither returns dense rows with each count spread out, and the widest space that this fills.
// It returns x itself and 0 if no column is a count.
func dither(x *matrix.Matrix, rng *rand.Rand) (spread *matrix.Matrix, widest float64) {
	if x.Sparse() {
		return x, 0
	}
	spread = x.Clone()
	column := make([]float32, x.Rows)
	for j := range x.Cols {
		for i := range column {
			column[i] = x.Row(i).Value[j]
		}
		values := slices.Compact(slices.Sorted(slices.Values(column)))
		if len(values) < leastSteps || len(values) > x.Rows/2 {
			continue
		}
		steps := stepsBetween(values)
		for i, value := range column {
			at, _ := slices.BinarySearch(values, value)
			below := steps[max(at-1, 0)]
			above := steps[min(at, len(steps)-1)]
			spread.Row(i).Value[j] += (rng.Float32()*(below+above) - below) / 2
			column[i] = max(below, above)
		}
		// The few rows in a sparse tail make no sheet, however wide their steps.
		slices.Sort(column)
		widest = max(widest, float64(column[len(column)*99/100]))
	}
	if widest == 0 {
		return x, 0
	}
	return spread, widest
}

// stepsBetween returns the distance from each value to the next. A space over twice as wide as the one beside it
// is no step but a real gap, and only that much of it counts.
func stepsBetween(values []float32) []float32 {
	steps := make([]float32, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
		if i > 0 {
			steps[i] = min(steps[i], 2*(values[i]-values[i-1]))
		}
		if i+2 < len(values) {
			steps[i] = min(steps[i], 2*(values[i+2]-values[i+1]))
		}
	}
	return steps
}
