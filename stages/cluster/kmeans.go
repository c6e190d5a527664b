package cluster

import (
	"math/rand/v2"

	"shoal/internal/num/matrix"
)

// Options are the choices that Fit and ChooseK share.
type Options struct {
	// Spherical keeps centroids at unit length. The rows must have unit length too.
	Spherical bool
	Seed      uint64
	// Quick has Fit search briefly, on a uniform sample alone. It is many times faster on many rows,
	// for a cost that is up to about 1.5% higher, and it can miss a cluster of a few outliers.
	Quick bool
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

// converged is the tolerance of a final descent: the share of the cost that a step must gain for another to follow.
const converged = 1e-6

// Fit divides the rows of x into k clusters, or fewer when x has fewer distinct rows.
func Fit(x *matrix.Matrix, k int, o Options) *Result {
	whole := &problem{x: x, spherical: o.Spherical}
	rng := rand.New(rand.NewPCG(o.Seed, 1))
	k = min(k, x.Rows)
	if k < 1 {
		return &Result{Centroids: matrix.NewDense(0, x.Cols)}
	}
	var best *solution
	if o.Quick {
		best = whole.assign(whole.uniform(max(16000, 400*k), rng).solve(k, quick, rng).Centroids)
	} else {
		best = whole.descend(whole.solve(k, thoroughFor(whole, k), rng).Centroids, converged)
	}
	return &whole.fill(best, k, rng).Result
}

// Refine is a warm start: it moves a copy of start to the nearest optimum, with no search beyond.
// Centroids keep their order; those left with no row are dropped.
func Refine(x, start *matrix.Matrix, spherical bool) *Result {
	if x.Rows == 0 || start.Rows == 0 {
		return &Result{Centroids: matrix.NewDense(0, x.Cols)}
	}
	return &(&problem{x: x, spherical: spherical}).descend(start, converged).Result
}

// fill adds centroids until there are k or every row sits on one.
// Samples can miss rare rows, and descents lose centroids.
func (p *problem) fill(s *solution, k int, rng *rand.Rand) *solution {
	for len(s.Sizes) < k {
		centroids := s.Centroids.Clone()
		for _, i := range draw(s.costs, k-len(s.Sizes), rng) {
			centroids.Append(p.x.Row(i))
		}
		next := p.descend(centroids, converged)
		if !(next.Cost < s.Cost) {
			break
		}
		s = next
	}
	return s
}
