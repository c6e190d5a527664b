package cluster

import (
	"math/rand/v2"

	"shoal/stages/matrix"
)

// Options are the choices that Fit and ChooseK share.
type Options struct {
	// Spherical keeps centroids at unit length. The rows must have unit length too.
	Spherical bool
	Seed      uint64
}

// Result is a K-means model with its rows' assignment. No cluster is empty.
type Result struct {
	// Centroids is dense, with one row for each cluster.
	Centroids *matrix.Matrix
	// Labels holds each row's nearest centroid.
	Labels []int32
	Sizes  []int
	// Cost is the sum of the rows' squared distances from their centroids.
	Cost float64
}

// Fit divides the rows of x into k clusters, or fewer when x has fewer distinct rows.
func Fit(x *matrix.Matrix, k int, o Options) *Result {
	centroids := matrix.NewDense(0, x.Cols)
	if x.Rows == 0 {
		return &Result{Centroids: centroids}
	}
	rng := rand.New(rand.NewPCG(o.Seed, 1))
	centroids.Append(x.Row(rng.IntN(x.Rows)))
	for centroids.Rows < k {
		_, distances := NewFinder(centroids).Assign(x)
		left := total(distances) * rng.Float64()
		if left == 0 {
			break
		}
		for i, d := range distances {
			if left -= float64(d); left <= 0 || i == x.Rows-1 {
				centroids.Append(x.Row(i))
				break
			}
		}
	}
	return Refine(x, centroids, o.Spherical)
}

// Refine is a warm start: it moves a copy of start to the nearest optimum, with no search beyond.
// Centroids keep their order; those left with no row are dropped.
func Refine(x, start *matrix.Matrix, spherical bool) *Result {
	m := Online{Centroids: start.Clone(), Weights: make([]float64, start.Rows), Spherical: spherical}
	for range 15 {
		m.Step(x, 0)
	}
	var kept []int
	for c, w := range m.Weights {
		if w > 0 {
			kept = append(kept, c)
		}
	}
	r := &Result{Centroids: m.Centroids.Select(kept), Sizes: make([]int, len(kept))}
	labels, distances := NewFinder(r.Centroids).Assign(x)
	r.Labels, r.Cost = labels, total(distances)
	for _, c := range labels {
		r.Sizes[c]++
	}
	return r
}

func total(values []float32) (sum float64) {
	for _, v := range values {
		sum += float64(v)
	}
	return sum
}

// Means returns the dense mean of each of k clusters, and their sizes. An empty cluster's mean is zero.
func Means(x *matrix.Matrix, labels []int32, k int) (means *matrix.Matrix, sizes []int) {
	means, sizes = matrix.NewDense(k, x.Cols), make([]int, k)
	sums := make([]float64, k*x.Cols)
	for i, c := range labels {
		if c < 0 {
			continue
		}
		sizes[c]++
		row := x.Row(i)
		for j, v := range row.Value {
			sums[int(c)*x.Cols+row.Column(j)] += float64(v)
		}
	}
	for i, sum := range sums {
		means.Values[i] = float32(sum / float64(max(1, sizes[i/x.Cols])))
	}
	return means, sizes
}
