package cluster

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"shoal/internal/num/matrix"
	"shoal/internal/num/simd"
)

// seed picks up to k rows by greedy k-means++ (Arthur and Vassilvitskii, 2007): each is the best of a few drawn
// with odds in proportion to their squared distance from those before. It stops when every row is at no distance.
func (p *problem) seed(k int, rng *rand.Rand) *matrix.Matrix {
	finder := NewFinder(p.x)
	centroids := matrix.NewDense(0, p.x.Cols)
	nearest := slices.Repeat([]float32{math.MaxFloat32}, p.x.Rows)
	tries := 2 + int(math.Log(float64(k)))
	distances := make([]float32, tries*simd.PanelsFor(p.x.Rows)*lanes)
	for drawn := []int{rng.IntN(p.x.Rows)}; len(drawn) > 0 && centroids.Rows < k; drawn = draw(nearest, tries, rng) {
		stride := finder.measureRows(distances, p.x.Select(drawn), 0, len(drawn))
		best, least := 0, math.Inf(1)
		for try := range drawn {
			after := p.weigh(distances[try*stride:][:len(nearest)], 0)
			for i, d := range nearest {
				after[i] = math.Float32frombits(min(math.Float32bits(d), math.Float32bits(after[i])))
			}
			if cost := total(after); cost < least {
				best, least = try, cost
			}
		}
		centroids.Append(p.x.Row(drawn[best]))
		copy(nearest, distances[best*stride:])
	}
	return centroids
}

// draw returns count indexes, each with odds in proportion to its weight, or none if all weights are zero.
func draw(weights []float32, count int, rng *rand.Rand) []int {
	const run = 64
	ends := make([]float64, (len(weights)+run-1)/run)
	sum := 0.0
	for r := range ends {
		sum += total(weights[r*run : min(len(weights), (r+1)*run)])
		ends[r] = sum
	}
	if !(sum > 0) {
		return nil
	}
	drawn := make([]int, count)
	for d := range drawn {
		target := (1 - rng.Float64()) * sum
		r := min(sort.SearchFloat64s(ends, target), len(ends)-1)
		for i, left := min(len(weights), (r+1)*run)-1, ends[r]-target; i >= r*run && left >= 0; i-- {
			if weights[i] > 0 {
				drawn[d], left = i, left-float64(weights[i])
			}
		}
	}
	return drawn
}
