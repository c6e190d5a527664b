package cluster

import (
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

// Choice is a number of clusters, with the curves that led to it.
type Choice struct {
	K int `json:"k"`
	// Usual says that the rows showed no clear number of groups, so K is just a number that is easy to act on.
	Usual bool        `json:"usual,omitempty"`
	Curve []Candidate `json:"curve"`
}

// Most real users form a continuum. Its measures favour two segments, which say too little, or vary from one
// sample to the next. So the choice is usualK unless the evidence for another is clear or, for a number
// that is hard to act on, overwhelming.
const (
	usualK                  = 4
	leastHandyK, mostHandyK = 3, 8
	clearEvidence           = 0.5
	overwhelmingEvidence    = 0.65
)

// Surplus returns by how much the evidence for k exceeds what it needs to be chosen. It is negative if it falls short.
func (c *Choice) Surplus(k int) float64 {
	needed := overwhelmingEvidence
	if k >= leastHandyK && k <= mostHandyK {
		needed = clearEvidence
	}
	return c.Evidence(k) - needed
}

// Evidence returns that for k, or 0 if k was not weighed.
func (c *Choice) Evidence(k int) float64 {
	for _, candidate := range c.Curve {
		if candidate.K == k {
			return candidate.Evidence
		}
	}
	return 0
}

// chooseFrom picks from a curve that is not empty.
func chooseFrom(curve []Candidate) Choice {
	c := Choice{K: min(max(usualK, curve[0].K), curve[len(curve)-1].K), Usual: true, Curve: curve}
	best := 0.0
	for _, candidate := range curve {
		if c.Surplus(candidate.K) >= 0 && candidate.Evidence > best {
			c.K, c.Usual, best = candidate.K, false, candidate.Evidence
		}
	}
	return c
}

// roughly is the tolerance of the fits that are only compared.
const roughly = 3e-4

// ChooseK weighs each k from minK to maxK. Call Fit for the model itself.
// The curve stops early, and may be empty with K below minK, when x has too few distinct rows.
//
// The curves describe a sample of x without its outliers, and sparse rows only along their leading
// directions. So they are for comparing one k with another, not with the measures of a whole model.
func ChooseK(x *matrix.Matrix, minK, maxK int, o Options) Choice {
	minK, maxK = max(2, minK), min(maxK, x.Rows)
	if maxK < minK {
		return Choice{K: len(Fit(x, maxK, o).Sizes)}
	}
	rng := rand.New(rand.NewPCG(o.Seed, 2))
	p := (&problem{x: x, spherical: o.Spherical}).uniform(max(4000, 250*maxK), rng)
	p.x = compact(p.x)
	if p.x.Sparse() {
		p.x = project(p.x, maxK+4)
		if p.spherical {
			p.x.Normalize()
		}
	}
	all := p.x
	p.x = p.withoutOutliers(maxK, rng)
	// A candidate is judged against its neighbours on both sides.
	fits, agreements := p.fitRange(minK-1, maxK+1, rng)
	curve := p.judge(all, fits, agreements, minK, rng)
	if len(curve) == 0 {
		return Choice{K: len(fits[1].Sizes)}
	}
	return chooseFrom(curve)
}

// withoutOutliers leaves out the rows that a rough fit of k centroids finds far out, or puts in tiny clusters.
// A centroid spent on a handful of rows lowers the cost as a real cluster does, and would blur the elbow.
func (p *problem) withoutOutliers(k int, rng *rand.Rand) *matrix.Matrix {
	const (
		fence  = 3     // times the usual squared distance in a row's cluster is far out,
		atMost = 0.08  // for at most this share of the rows
		tiny   = 0.003 // of the rows
	)
	rough := p.descend(p.seed(k, rng), 10*roughly)
	rows := float64(p.x.Rows)
	byCluster := make([][]float32, len(rough.Sizes))
	for i, c := range rough.Labels {
		byCluster[c] = append(byCluster[c], rough.costs[i])
	}
	all := slices.Sorted(slices.Values(rough.costs))
	limits := make([]float32, len(byCluster))
	for c, costs := range byCluster {
		slices.Sort(costs)
		// A cluster made of outliers has a large median of its own, which must not excuse them.
		usual := min(costs[len(costs)/2], 2*all[len(all)/2])
		limits[c] = max(fence*usual, all[int((1-atMost)*rows)])
	}
	var kept []int
	for i, c := range rough.Labels {
		if rough.costs[i] <= limits[c] && float64(rough.Sizes[c]) > tiny*rows {
			kept = append(kept, i)
		}
	}
	// If what is left has a single cluster, the outliers were all that there was to find.
	left := num.Pick(rough.Labels, kept)
	if len(kept) <= p.x.Rows/2 || slices.Min(left) == slices.Max(left) {
		return p.x
	}
	return p.x.Select(kept)
}

// fitRange fits each k from one number to another, and says how well different seeds agree on it.
func (p *problem) fitRange(from, to int, rng *rand.Rand) (fits []*solution, agreements []float64) {
	fits = make([]*solution, to-from+1)
	agreements = make([]float64, to-from+1)
	p.each(len(fits), to, rng, func(task int, rng *rand.Rand) {
		i := len(fits) - 1 - task // the slowest first, so that the cores finish together
		fits[i], agreements[i] = p.fitHalves(from+i, rng)
	})
	// One poor fit would put a false elbow beside it, so each also tries the fit above with two clusters merged.
	above := slices.Clone(fits[1:])
	p.each(len(above), to, rng, func(i int, _ *rand.Rand) {
		fits[i] = better(fits[i], p.descend(p.merge(above[i].Centroids, above[i].masses, from+i), roughly))
	})
	return fits, agreements
}

// fitHalves fits k clusters to a few random halves of the rows, and returns what the best two breed.
func (p *problem) fitHalves(k int, rng *rand.Rand) (best *solution, agreement float64) {
	const seeds = 3
	fits := make([]*solution, seeds)
	for i := range fits {
		fits[i] = p.assign(p.uniform(max(p.x.Rows/2, 2*k), rng).explore(k, 1, 3*roughly, rng).Centroids)
		for _, other := range fits[:i] {
			agreement += AdjustedRand(fits[i].Labels, other.Labels) / (seeds * (seeds - 1) / 2)
		}
	}
	fits = distinct(fits)
	return p.fill(p.cross(fits[0].Centroids, fits[min(1, len(fits)-1)].Centroids, k, roughly), k, rng), agreement
}
