package cluster

import (
	"cmp"
	"math/rand/v2"
	"slices"
)

// effort says how hard a search tries.
type effort struct {
	// entrants is how many solutions start, and finalists how many may reach the last level.
	entrants, finalists int
	// rowsPerCentroid sizes the sample on which each entrant starts.
	rowsPerCentroid int
	// An entrant stops breathing after firstFailures, and a winner below the last level after laterFailures.
	firstFailures, laterFailures int
	// Descents start at the loose tolerance, which tightens as the levels grow.
	loose, tight float64
}

var (
	thorough = effort{
		entrants:        8,
		finalists:       2,
		rowsPerCentroid: 100,
		firstFailures:   2,
		laterFailures:   1,
		loose:           1e-4,
		tight:           3e-6,
	}
	quick = effort{entrants: 2, finalists: 1, rowsPerCentroid: 40, firstFailures: 1, loose: 1e-3, tight: 3e-4}
)

// thoroughFor doubles the field for many dense clusters, which have many optima of nearly equal cost.
func thoroughFor(p *problem, k int) effort {
	e := thorough
	if k > 32 && !p.x.Sparse() {
		e.entrants, e.finalists = 2*e.entrants, 2*e.finalists
	}
	return e
}

// solve searches by tournament. Entrants start on small samples, where exploring is cheap, and climb through
// coresets that grow fourfold up to all the rows. Each level can tell closer optima apart than the last,
// and has room for half as many: solutions are bred in pairs until they fit.
func (p *problem) solve(k int, e effort, rng *rand.Rand) *solution {
	size := max(2000, k*e.rowsPerCentroid)
	levels := p.levels(k, size, rng)
	base := levels[len(levels)-1]
	field := make([]*solution, e.entrants)
	base.each(len(field), k, rng, func(i int, rng *rand.Rand) {
		own := base
		if base.importance != nil {
			own = base.coreset(size, rng)
		}
		field[i] = own.explore(k, e.firstFailures, e.loose, rng)
	})
	for height, level := range slices.Backward(levels) {
		tolerance := max(e.tight, e.loose*float64(size)/float64(max(size, level.x.Rows)))
		level.each(len(field), k, rng, func(i int, _ *rand.Rand) { field[i] = level.descend(field[i].Centroids, tolerance) })
		room, failures := 1, 0
		if height > 0 {
			room, failures = e.finalists<<(height-1), e.laterFailures
		}
		for field = distinct(field); len(field) > room; {
			field = distinct(level.playRound(field, k, failures, tolerance, rng))
		}
	}
	return field[0]
}

// levels returns p and ever smaller coresets of it, each over twice the entrants' size.
func (p *problem) levels(k, size int, rng *rand.Rand) []*problem {
	const growth = 4
	levels := []*problem{p}
	if p.x.Rows > 2*size {
		p.rateRows(p.assign(p.uniform(size/2, rng).seed(k, rng)))
	}
	for level := p; level.x.Rows/growth > 2*size; levels = append(levels, level) {
		level = level.coreset(level.x.Rows/growth, rng)
	}
	return levels
}

// playRound halves a sorted field. Each of the better half is crossed with one of the worse, and stays
// unless their child is better.
func (p *problem) playRound(field []*solution, k, failures int, tolerance float64, rng *rand.Rand) []*solution {
	winners := field[:(len(field)+1)/2]
	p.each(len(winners), k, rng, func(i int, rng *rand.Rand) {
		if mate := i + len(winners); mate < len(field) {
			winners[i] = better(winners[i], p.cross(winners[i].Centroids, field[mate].Centroids, k, tolerance))
		}
		winners[i] = p.breathe(winners[i], k, max(1, k/10), failures, tolerance, rng)
	})
	return winners
}

// each runs n searches in parallel, each with random numbers of its own.
func (p *problem) each(n, k int, rng *rand.Rand, search func(i int, rng *rand.Rand)) {
	const passes = 20
	seed := rng.Uint64()
	parallel(n, n*passes*passWork(p.x, k), func(i int) { search(i, rand.New(rand.NewPCG(seed, uint64(i)))) })
}

// distinct sorts solutions by cost, and drops each whose centroids all but coincide with a better one's.
func distinct(field []*solution) (kept []*solution) {
	const near = 0.01 // of a row's mean squared distance from its centroid
	slices.SortStableFunc(field, func(a, b *solution) int { return cmp.Compare(a.Cost, b.Cost) })
	for _, s := range field {
		repeats := func(other *solution) bool {
			_, gaps := NewFinder(other.Centroids).Assign(s.Centroids)
			return float64(slices.Max(gaps)) <= near*other.Cost/float64(len(s.Labels))
		}
		if !slices.ContainsFunc(kept, repeats) {
			kept = append(kept, s)
		}
	}
	return kept
}
