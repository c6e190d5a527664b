package cluster

import "shoal/stages/matrix"

// Candidate is the evidence for one number of clusters. Every field is finite.
type Candidate struct {
	K int `json:"k"`
	// Cost is the mean squared distance from a row to its centroid: the elbow curve.
	Cost float64 `json:"cost"`
	// Elbow says how sharply that curve bends here.
	Elbow         float64 `json:"elbow"`
	Silhouette    float64 `json:"silhouette"`
	DaviesBouldin float64 `json:"davies_bouldin"`
	// Agreement is the mean adjusted Rand index between fits from different seeds.
	Agreement float64 `json:"agreement"`
	// Score combines the four, from 0 to 1. The highest wins.
	Score float64 `json:"score"`
}

// Choice is a number of clusters, with the curves that led to it.
type Choice struct {
	K     int         `json:"k"`
	Curve []Candidate `json:"curve"`
}

// ChooseK weighs each k from minK to maxK on a sample of x. Call Fit for the model itself.
// The curve stops early, and may be empty with K below minK, when x has too few distinct rows.
func ChooseK(x *matrix.Matrix, minK, maxK int, o Options) Choice {
	x = x.Select(Sample(x.Rows, 500, o.Seed))
	choice, best := Choice{K: min(1, x.Rows)}, -1.0
	for k := max(2, minK); k <= maxK; k++ {
		r := Fit(x, k, o)
		if len(r.Sizes) < k {
			break
		}
		c := Candidate{K: k, Cost: r.Cost / float64(x.Rows), Silhouette: Silhouette(x, r.Labels), DaviesBouldin: DaviesBouldin(x, r.Labels)}
		c.Agreement = AdjustedRand(r.Labels, Fit(x, k, Options{o.Spherical, o.Seed + 1}).Labels)
		c.Score = (1 + c.Silhouette) / 2
		if c.Score > best {
			choice.K, best = k, c.Score
		}
		choice.Curve = append(choice.Curve, c)
	}
	return choice
}
