package classify

import (
	"math"
	"slices"
)

// softmax turns scores into probabilities in place, and returns the log of the sum of their exponentials.
func softmax(scores []float64) float64 {
	top, sum := scores[0], 0.0
	for _, score := range scores {
		if score > top {
			top = score
		}
	}
	for i, score := range scores {
		scores[i] = 1
		if score != top {
			scores[i] = math.Exp(score - top)
		}
		sum += scores[i]
	}
	for i := range scores {
		scores[i] /= sum
	}
	return top + math.Log(sum)
}

// raise takes probabilities to a power, and makes them sum to 1 again. A power of 0 leaves them alone.
func raise(probabilities []float64, power float64) {
	if power == 0 {
		return
	}
	for i, p := range probabilities {
		probabilities[i] = math.Pow(p, power)
	}
	normalize(probabilities)
}

// normalize scales shares to sum to 1. Where all are 0, they become equal.
func normalize(shares []float64) {
	sum := 0.0
	for _, share := range shares {
		sum += share
	}
	for i := range shares {
		if sum > 0 {
			shares[i] /= sum
		} else {
			shares[i] = 1 / float64(len(shares))
		}
	}
}

func grid[T any](rows, columns int) [][]T {
	stride := (columns + 1) &^ 1 // gonum's sums can depend on alignment, so every row gets the same
	values, out := make([]T, rows*stride), make([][]T, rows)
	for i := range out {
		out[i] = values[i*stride:][:columns:columns]
	}
	return out
}

func isGrid[R ~[]T, T any](values []R, rows, columns int) bool {
	return len(values) == rows && !slices.ContainsFunc(values, func(row R) bool { return len(row) != columns })
}
