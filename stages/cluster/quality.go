package cluster

import (
	"math"

	"shoal/stages/matrix"
)

// Silhouette returns the exact mean silhouette (Rousseeuw, 1987), from −1 to 1, in time quadratic in the rows.
// Rows in no cluster are left out. It is 0 with fewer than two clusters.
func Silhouette(x *matrix.Matrix, labels []int32) float64 {
	sizes := countLabels(labels)
	sum, n := 0.0, 0
	for i, own := range labels {
		if own < 0 {
			continue
		}
		n++
		sums := make([]float64, len(sizes))
		for j, c := range labels {
			if c >= 0 {
				sums[c] += math.Sqrt(matrix.SquaredDistance(x.Row(i), x.Row(j)))
			}
		}
		sum += silhouetteOf(int(own), sums, sizes)
	}
	return sum / float64(max(n, 1))
}

func silhouetteOf(own int, sums []float64, sizes []int) float64 {
	between := math.Inf(1)
	for c, size := range sizes {
		if c != own && size > 0 {
			between = min(between, sums[c]/float64(size))
		}
	}
	if sizes[own] < 2 || math.IsInf(between, 1) {
		return 0
	}
	within := sums[own] / float64(sizes[own]-1)
	if within == between {
		return 0
	}
	return (between - within) / max(between, within)
}

// SampledSilhouette returns the silhouette of a seeded sample of at most size rows.
func SampledSilhouette(x *matrix.Matrix, labels []int32, size int, seed uint64) float64 {
	rows := Sample(x.Rows, size, seed)
	return Silhouette(x.Select(rows), pick(labels, rows))
}

// DaviesBouldin returns the Davies-Bouldin index (1979); lower is better.
// Rows in no cluster are left out. It is 0 with fewer than two clusters.
func DaviesBouldin(x *matrix.Matrix, labels []int32) float64 {
	means, sizes := Means(x, labels, len(countLabels(labels)))
	spread := make([]float64, len(sizes))
	for i, c := range labels {
		if c >= 0 {
			spread[c] += math.Sqrt(matrix.SquaredDistance(x.Row(i), means.Row(int(c)))) / float64(sizes[c])
		}
	}
	sum, clusters := 0.0, 0
	for a := range sizes {
		if sizes[a] == 0 {
			continue
		}
		worst := 0.0
		for b := range sizes {
			if gap := matrix.SquaredDistance(means.Row(a), means.Row(b)); sizes[b] > 0 && gap > 0 {
				worst = max(worst, (spread[a]+spread[b])/math.Sqrt(gap))
			}
		}
		sum += worst
		clusters++
	}
	return sum / float64(max(clusters, 1))
}

// countLabels returns the size of each cluster up to the highest label.
func countLabels(labels []int32) []int {
	var sizes []int
	for _, c := range labels {
		for int(c) >= len(sizes) {
			sizes = append(sizes, 0)
		}
		if c >= 0 {
			sizes[c]++
		}
	}
	return sizes
}
