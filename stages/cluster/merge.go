package cluster

import (
	"slices"

	"shoal/internal/num/matrix"
)

// merge joins the two clusters whose union costs least (Ward, 1963) until k are left, and returns their centroids.
func (p *problem) merge(centroids *matrix.Matrix, masses []float64, k int) *matrix.Matrix {
	n := centroids.Rows
	centroids = centroids.Clone()
	gaps := make([]float32, n*n)
	weights := make([]float32, n)
	left := make([]int, 0, n)
	NewFinder(centroids).forDistances(centroids, func(c int, distances []float32) { copy(gaps[c*n:], distances) })
	for c, mass := range masses {
		if mass > 0 {
			weights[c] = float32(mass)
			left = append(left, c)
		}
	}
	// Merging never brings a third cluster nearer, so a cluster's partner stands until one of the two merges.
	partners := make([]int, n)
	costs := make([]float32, n)
	findPartner := func(a int) {
		partners[a] = a
		for _, b := range left {
			cost := gaps[a*n+b] * (weights[a] * weights[b] / (weights[a] + weights[b]))
			if b != a && (partners[a] == a || cost < costs[a]) {
				partners[a], costs[a] = b, cost
			}
		}
	}
	for _, c := range left {
		findPartner(c)
	}
	for len(left) > k {
		a := left[0]
		for _, c := range left {
			if costs[c] < costs[a] {
				a = c
			}
		}
		b := partners[a]
		share, apart := weights[b]/(weights[a]+weights[b]), gaps[a*n+b]
		merged := centroids.Row(a).Value
		for col, v := range centroids.Row(b).Value {
			merged[col] += share * (v - merged[col])
		}
		weights[a] += weights[b]
		left = slices.DeleteFunc(left, func(c int) bool { return c == b })
		for _, c := range left {
			// Stewart's theorem gives the distance to a point between two others.
			gaps[a*n+c] = (1-share)*gaps[a*n+c] + share*gaps[b*n+c] - share*(1-share)*apart
			gaps[c*n+a] = gaps[a*n+c]
		}
		for _, c := range left {
			if c == a || partners[c] == a || partners[c] == b {
				findPartner(c)
			}
		}
	}
	centroids = centroids.Select(left)
	if p.spherical {
		centroids.Normalize()
	}
	return centroids
}
