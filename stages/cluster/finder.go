package cluster

import "shoal/stages/matrix"

// Finder measures rows against a fixed set of points: centroids, or DBSCAN's core points.
// It is immutable, and safe to share between goroutines.
type Finder struct{ points *matrix.Matrix }

// NewFinder copies points, which may be dense or sparse and must have at least one row.
func NewFinder(points *matrix.Matrix) *Finder { return &Finder{points.Clone()} }

// Len returns the number of points.
func (f *Finder) Len() int { return f.points.Rows }

// Distances writes row's squared distance from each point to dst[:f.Len()], and returns the nearest
// point, the first among equals. The row may be dense or sparse. It never allocates.
func (f *Finder) Distances(dst []float32, row matrix.Row) (nearest int) {
	for c := range f.Len() {
		dst[c] = float32(matrix.SquaredDistance(row, f.points.Row(c)))
		if dst[c] < dst[nearest] {
			nearest = c
		}
	}
	return nearest
}

// Assign returns each row's nearest point and its squared distance from it.
func (f *Finder) Assign(x *matrix.Matrix) (labels []int32, distances []float32) {
	labels, distances = make([]int32, x.Rows), make([]float32, x.Rows)
	all := make([]float32, f.Len())
	for i := range labels {
		c := f.Distances(all, x.Row(i))
		labels[i], distances[i] = int32(c), all[c]
	}
	return labels, distances
}
