package cluster

import (
	"math/rand/v2"
	"slices"

	"shoal/internal/num/matrix"
)

// explore finds one good solution from nothing.
func (p *problem) explore(k, failures int, tolerance float64, rng *rand.Rand) *solution {
	return p.breathe(p.descend(p.seed(k, rng), tolerance), k, max(2, k*2/5), failures, tolerance, rng)
}

// breathe looks for a better optimum by adding depth centroids where the cost is, letting them settle, and
// merging back down to k (after Fritzke, "Breathing k-means", 2020). Each failure makes the next breath shallower.
func (p *problem) breathe(best *solution, k, depth, failures int, tolerance float64, rng *rand.Rand) *solution {
	const success = 1e-3 // the share of the cost that a breath must gain
	for failed := 0; failed < failures && best.Cost > 0; {
		extra := k - len(best.Sizes) + max(1, depth*(failures-failed)/failures)
		wide := p.descend(p.widen(best, extra, rng), 10*tolerance)
		next := p.descend(p.merge(wide.Centroids, wide.masses, k), tolerance)
		if !(next.Cost < best.Cost*(1-success)) {
			failed++
		}
		best = better(best, next)
	}
	return best
}

// better returns the solution that costs less, or the first.
func better(a, b *solution) *solution {
	if b.Cost < a.Cost {
		return b
	}
	return a
}

// widen returns s's centroids and extra more, each aimed at a row drawn by its cost. Some are put on the row,
// which finds outlying groups. The rest are put beside the row's centroid, which cuts its cluster in two: in many
// dimensions a centroid on a row would attract that row alone.
func (p *problem) widen(s *solution, extra int, rng *rand.Rand) *matrix.Matrix {
	const onRow, beside = 0.3, 0.05
	centroids := s.Centroids.Clone()
	for _, i := range draw(s.costs, extra, rng) {
		centroids.Append(p.x.Row(i))
		if rng.Float64() < onRow {
			continue
		}
		added := centroids.Row(centroids.Rows - 1)
		for col, v := range s.Centroids.Row(int(s.Labels[i])).Value {
			added.Value[col] = v + beside*(added.Value[col]-v)
		}
		if p.spherical {
			added.Normalize()
		}
	}
	return centroids
}

// cross breeds two sets of centroids: it pools them and merges back down to k, which keeps the better
// arrangement of each region (Fränti, "Genetic algorithm with deterministic crossover for vector quantization", 2000).
func (p *problem) cross(a, b *matrix.Matrix, k int, tolerance float64) *solution {
	pool := &matrix.Matrix{Rows: a.Rows + b.Rows, Cols: a.Cols, Values: slices.Concat(a.Values, b.Values)}
	labels, _ := NewFinder(pool).Assign(p.x)
	t := p.tally(labels, pool.Rows)
	t.meansInto(pool)
	return p.descend(p.merge(pool, t.masses, k), tolerance)
}
