package cluster

import "shoal/internal/num/matrix"

// Online is mini-batch K-means (Sculley, "Web-scale k-means clustering", 2010) with forgetting.
type Online struct {
	// Centroids is dense.
	Centroids *matrix.Matrix
	// Weights says how many rows each centroid remembers. One that falls towards zero is starved.
	Weights   []float64
	Spherical bool
}

// Step multiplies the weights by keep, between 0 and 1, and moves each centroid in place to the weighted
// mean of itself and the batch's rows nearest to it. It returns the batch's assignment before the move.
func (o *Online) Step(batch *matrix.Matrix, keep float64) (labels []int32, distances []float32) {
	labels, distances = NewFinder(o.Centroids).Assign(batch)
	means, sizes := Means(batch, labels, o.Centroids.Rows)
	for c, size := range sizes {
		o.Weights[c] = o.Weights[c]*keep + float64(size)
		if size == 0 {
			continue
		}
		centroid := o.Centroids.Row(c)
		rate := float32(float64(size) / o.Weights[c])
		for j, mean := range means.Row(c).Value {
			centroid.Value[j] += rate * (mean - centroid.Value[j])
		}
		if o.Spherical {
			centroid.Normalize()
		}
	}
	return labels, distances
}
