package cluster

import "shoal/internal/num/matrix"

// valleys says how empty the space between clusters is: 0 where it is as crowded as the clusters themselves,
// as when one group is cut in two, and 1 where it is empty. It returns the least and the mean over the clusters,
// each against the neighbour that it is least parted from. x must be dense.
func valleys(x, centroids *matrix.Matrix) (least, mean float64) {
	k := centroids.Rows
	if k < 2 {
		return 0, 0
	}
	crowds := crowdsBetween(x, centroids)
	least = 1
	for a := range k {
		depth := 1.0
		for b := range k {
			if a != b {
				depth = min(depth, crowds[min(a, b)*k+max(a, b)].valley())
			}
		}
		least = min(least, depth)
		mean += depth / float64(k)
	}
	return least, mean
}

// crowd counts the members of two clusters in five equal stretches of the line through their centroids.
// The first stretch is centred on one centroid, and the last on the other.
type crowd [5]int

func (c crowd) valley() float64 {
	// One more row in the valley and on the peak keeps a handful of rows from showing an empty valley.
	floor := float64(min(c[1], c[2], c[3])) + 1
	peak := float64(min(max(c[0], c[1]), max(c[3], c[4]))) + 1
	return max(0, 1-floor/peak)
}

// crowdsBetween returns the crowd of clusters a and b, for a < b, at a·k + b.
func crowdsBetween(x, centroids *matrix.Matrix) []crowd {
	k := centroids.Rows
	finder := NewFinder(centroids)
	apart := make([]float32, k*k)
	for c := range k {
		finder.Distances(apart[c*k:], centroids.Row(c))
	}
	crowds := make([]crowd, k*k)
	distances := make([]float32, k)
	for i := range x.Rows {
		own := finder.Distances(distances, x.Row(i))
		for other := range k {
			a, b := min(own, other), max(own, other)
			if apart[a*k+b] == 0 {
				continue
			}
			// By the law of cosines, along is 0 at centroid a and 1 at centroid b.
			along := 0.5 + (distances[a]-distances[b])/apart[a*k+b]/2
			if stretch := 4*along + 0.5; stretch >= 0 && stretch < 5 {
				crowds[a*k+b][int(stretch)]++
			}
		}
	}
	return crowds
}
