package cluster

import (
	"math/rand/v2"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

// problem is a set of rows to divide: all of them, or a sample that stands for them.
type problem struct {
	x         *matrix.Matrix
	spherical bool
	// weights is nil when every row counts once. Its mean is about one.
	weights []float32
	// importance holds each row's odds of being kept in a coreset, before its weight.
	importance []float32
}

// solution is a Result with each cluster's weight and each row's part of the cost.
type solution struct {
	Result
	masses []float64
	costs  []float32
}

func (p *problem) weight(row int) float64 {
	if p.weights == nil {
		return 1
	}
	return float64(p.weights[row])
}

// weigh turns the squared distances of consecutive rows into their costs, in place.
func (p *problem) weigh(distances []float32, firstRow int) []float32 {
	if p.weights != nil {
		for i, weight := range p.weights[firstRow:][:len(distances)] {
			distances[i] *= weight
		}
	}
	return distances
}

// count returns each cluster's number of rows and their weight.
func (p *problem) count(labels []int32, k int) (sizes []int, masses []float64) {
	sizes = make([]int, k)
	masses = make([]float64, k)
	for i, c := range labels {
		if c >= 0 {
			sizes[c]++
			masses[c] += p.weight(i)
		}
	}
	return sizes, masses
}

// descend returns the local optimum that start leads to.
func (p *problem) descend(start *matrix.Matrix, tolerance float64) *solution {
	if p.x.Sparse() {
		return p.assign(p.hartigan(start, tolerance))
	}
	return p.assign(p.lloyd(start, tolerance))
}

// assign gives each row to its nearest centroid, and drops the centroids that get none.
func (p *problem) assign(centroids *matrix.Matrix) *solution {
	labels, distances := NewFinder(centroids).Assign(p.x)
	sizes, masses := p.count(labels, centroids.Rows)
	var kept []int
	for c, size := range sizes {
		if size > 0 {
			kept = append(kept, c)
		}
	}
	if len(kept) < centroids.Rows {
		return p.assign(centroids.Select(kept))
	}
	costs := p.weigh(distances, 0)
	return &solution{Result{centroids, labels, sizes, total(costs)}, masses, costs}
}

// uniform returns a uniform sample of unweighted rows, or p itself when that would save little.
func (p *problem) uniform(size int, rng *rand.Rand) *problem {
	if p.x.Rows <= size*3/2 {
		return p
	}
	return &problem{x: p.x.Select(num.Sample(p.x.Rows, size, rng.Uint64())), spherical: p.spherical}
}

// rateRows sets each row's importance from a rough solution. Rows that are far out or in a small cluster sway
// the cost most, and a uniform sample would miss them (Bachem, Lucic and Krause, "Practical coreset constructions
// for machine learning", 2017). It takes over rough's costs.
func (p *problem) rateRows(rough *solution) {
	shares := make([]float32, len(rough.Sizes))
	for c, size := range rough.Sizes {
		shares[c] = float32(0.5/float64(p.x.Rows) + 0.5/float64(size*len(shares)))
	}
	perCost := 0.0
	if rough.Cost > 0 {
		perCost = 1 / rough.Cost
	}
	p.importance = rough.costs
	for i, c := range rough.Labels {
		p.importance[i] = shares[c] + float32(float64(p.importance[i])*perCost)
	}
}

// coreset draws about size rows by importance, weighted so that any centroids cost about as much on it as on p.
func (p *problem) coreset(size int, rng *rand.Rand) *problem {
	sum := 0.0
	for i, importance := range p.importance {
		sum += float64(importance) * p.weight(i)
	}
	rows := make([]int, 0, size+1)
	weights := make([]float32, 0, size+1)
	perImportance := float64(size) / sum
	shrink := float64(size) / float64(p.x.Rows)
	// One row is taken from each run of rows whose chances add up to one, which is steadier than a toss for each.
	passed, next := 0.0, rng.Float64()
	for i, importance := range p.importance {
		chance := float64(importance) * p.weight(i) * perImportance
		if chance < 1 {
			passed += chance
			if passed <= next {
				continue
			}
			passed, next = passed-1, rng.Float64()
		}
		rows = append(rows, i)
		weights = append(weights, float32(shrink*p.weight(i)/min(1, chance)))
	}
	return &problem{p.x.Select(rows), p.spherical, weights, num.Pick(p.importance, rows)}
}
