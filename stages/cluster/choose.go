package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/stages/matrix"
)

// Candidate is the evidence for one number of clusters. Every field is finite.
type Candidate struct {
	K int `json:"k"`
	// Cost is the mean squared distance from a row to its centroid: the elbow curve.
	Cost float64 `json:"cost"`
	// Elbow says how sharply that curve bends here.
	Elbow         float64 `json:"elbow"`
	Silhouette    float64 `json:"silhouette"`
	DaviesBouldin float64 `json:"davies_bouldin"`
	// Agreement is the mean adjusted Rand index between fits from different seeds, each on its own half of the rows.
	Agreement float64 `json:"agreement"`
	// Score combines the four, from 0 to 1. The highest wins.
	Score float64 `json:"score"`
}

// Choice is a number of clusters, with the curves that led to it.
type Choice struct {
	K     int         `json:"k"`
	Curve []Candidate `json:"curve"`
}

const (
	// roughly is the tolerance of the fits that are only compared.
	roughly        = 3e-4
	silhouetteRows = 1500
)

// ChooseK weighs each k from minK to maxK on a sample of x. Call Fit for the model itself.
// The curve stops early, and may be empty with K below minK, when x has too few distinct rows.
func ChooseK(x *matrix.Matrix, minK, maxK int, o Options) Choice {
	if minK, maxK = max(2, minK), min(maxK, x.Rows); maxK < minK {
		return Choice{K: len(Fit(x, maxK, o).Sizes)}
	}
	rng := rand.New(rand.NewPCG(o.Seed, 2))
	p := (&problem{x: x, spherical: o.Spherical}).uniform(max(4000, 250*maxK), rng)
	p.x = compact(p.x)
	// The elbow at k needs the costs on both sides of it.
	fits, agreements := p.fitRange(minK-1, maxK+1, rng)

	choice := Choice{K: len(fits[1].Sizes)}
	rows := Sample(p.x.Rows, silhouetteRows, rng.Uint64())
	var labellings [][]int32
	for i := 1; i < len(fits)-1 && len(fits[i].Sizes) == minK+i-1; i++ {
		labellings = append(labellings, pick(fits[i].Labels, rows))
		choice.Curve = append(choice.Curve, Candidate{
			K:             len(fits[i].Sizes),
			Cost:          fits[i].Cost / float64(p.x.Rows),
			Elbow:         elbow(fits[i-1].Cost, fits[i].Cost, fits[i+1].Cost),
			DaviesBouldin: DaviesBouldin(p.x, fits[i].Labels),
			Agreement:     agreements[i],
		})
	}
	for i, score := range silhouettes(p.x.Select(rows), labellings) {
		choice.Curve[i].Silhouette = score
	}
	choice.decide()
	return choice
}

// fitRange fits each k from one number to another, and says how well different seeds agree on it.
func (p *problem) fitRange(from, to int, rng *rand.Rand) (fits []*solution, agreements []float64) {
	fits, agreements = make([]*solution, to-from+1), make([]float64, to-from+1)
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

func elbow(before, at, after float64) float64 {
	if !(before > at) {
		return 0
	}
	if at <= 1e-9*before {
		return 1
	}
	in, out := math.Log(before/at), max(0, math.Log(at/max(after, 1e-9*at)))
	return max(0, 1-out/in)
}

func (c *Choice) decide() {
	best := -1.0
	for i := range c.Curve {
		k := &c.Curve[i]
		if k.Score = k.Elbow * k.Agreement * max(0, k.Silhouette); k.Score > best {
			c.K, best = k.K, k.Score
		}
	}
}
