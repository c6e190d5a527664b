package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
)

// Candidate is the evidence for one number of clusters. Every field is finite.
type Candidate struct {
	K int `json:"k"`
	// Cost is the mean squared distance from a row to its centroid: the elbow curve.
	Cost float64 `json:"cost"`
	// Elbow says how sharply that curve bends here, from 0 to 1: by how much the fall to this k exceeds any later one.
	Elbow         float64 `json:"elbow"`
	Silhouette    float64 `json:"silhouette"`
	DaviesBouldin float64 `json:"davies_bouldin"`
	// Agreement is the mean adjusted Rand index between fits from different seeds, each on its own half of the rows.
	Agreement float64 `json:"agreement"`
	// Score combines the four, from 0 to 1. The highest wins.
	Score float64 `json:"score"`
}

// judge measures and scores fits of minK−1 clusters and up. The first and the last only serve for comparison.
func (p *problem) judge(fits []*solution, agreements []float64, minK int, rng *rand.Rand) []Candidate {
	const silhouetteRows = 1500
	rows, elbows := num.Sample(p.x.Rows, silhouetteRows, rng.Uint64()), p.elbows(fits)
	fits, agreements, elbows = fits[1:], agreements[1:], elbows[1:]
	curve, labellings := make([]Candidate, len(fits)), make([][]int32, len(fits))
	parallel(len(fits), len(fits)*passWork(p.x, minK), func(i int) {
		labellings[i] = num.Pick(fits[i].Labels, rows)
		curve[i] = Candidate{
			K: minK + i, Cost: fits[i].Cost / float64(p.x.Rows), Elbow: elbows[i],
			DaviesBouldin: DaviesBouldin(p.x, fits[i].Labels), Agreement: agreements[i],
		}
	})
	best := Candidate{Elbow: slices.Max(elbows[:len(elbows)-1])}
	for i, silhouette := range silhouettes(p.x.Select(rows), labellings) {
		curve[i].Silhouette, best.Silhouette = silhouette, max(best.Silhouette, silhouette)
	}
	n := 0
	for ; n < len(curve)-1 && len(fits[n].Sizes) == curve[n].K; n++ {
		curve[n].Score = curve[n].score(curve[n+1], best) * substance(fits[n])
	}
	curve = curve[:n]
	// A candidate that another beats on every measure ranks below it, however steep its cliffs.
	for i, c := range curve {
		for j, other := range curve {
			if other.beats(c) && substance(fits[j]) >= substance(fits[i]) {
				curve[i].Score = min(curve[i].Score, 0.9*other.Score)
			}
		}
	}
	return curve
}

func (c Candidate) beats(other Candidate) bool {
	return c.Elbow > other.Elbow && c.Silhouette > other.Silhouette &&
		c.DaviesBouldin < other.DaviesBouldin && c.Agreement >= other.Agreement
}

// elbows compares falls in the logarithm of the cost. A floor under the cost keeps rows with few distinct
// values, whose cost ends at zero, from showing their steepest falls there.
func (p *problem) elbows(fits []*solution) []float64 {
	const floor = 0.02 // of the cost of a single cluster
	mean, _ := Means(p.x, make([]int32, p.x.Rows), 1)
	least := floor * p.assign(mean).Cost
	elbows, later := make([]float64, len(fits)), 0.0
	for i := len(fits) - 1; i > 0; i-- {
		if fall := math.Log((fits[i-1].Cost + least) / (fits[i].Cost + least)); fall > later {
			elbows[i], later = 1-later/fall, fall
		}
	}
	return elbows
}

// score weighs the evidence. One centroid too many must cut a real cluster in two, so how sharply the silhouette
// and Davies-Bouldin worsen at the next k says more than their levels, which favour coarse divisions.
// Such cliffs count only as far as the elbow backs them, since the first large cluster may be cut late.
// The weights are rounded from a logistic fit to generated mixtures, dense and sparse.
func (c Candidate) score(next, best Candidate) float64 {
	ratio := func(a, b float64) float64 {
		if !(b > 0) {
			return 1
		}
		return max(0, min(1, a/b))
	}
	cliff := func(lower, higher float64) float64 { return min(1, 3*(1-ratio(lower, higher))) }
	cliffs := 0.12*cliff(next.Silhouette, c.Silhouette) + 0.25*cliff(c.DaviesBouldin, next.DaviesBouldin)
	return 0.35*c.Elbow + 0.18*ratio(c.Silhouette, best.Silhouette) + 0.10*max(0, c.Agreement) +
		cliffs*ratio(c.Elbow, best.Elbow)
}

// substance is below one when a cluster has under 1% of the rows, or under five: too few to act on.
func substance(s *solution) float64 {
	return min(1, float64(slices.Min(s.Sizes))/max(5, 0.01*float64(len(s.Labels))))
}
