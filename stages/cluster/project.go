package cluster

import (
	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

// project returns sparse rows as dense ones along their leading directions. The means of k clusters span at most
// k directions, so the clusters survive while most of the noise goes (Drineas et al., "Clustering large graphs via
// the singular value decomposition", 2004).
//
// One popular column would be a leading direction by itself, and split every cluster into those who have it and
// those who do not. So the diagonal of XᵀX is discounted, and each direction is scaled by the share of its
// variance that comes from columns occurring together.
func project(x *matrix.Matrix, directions int) *matrix.Matrix {
	const discount = 0.9
	discounted := make([]float64, x.Cols)
	for i, col := range x.Index {
		discounted[col] += discount * float64(x.Values[i]) * float64(x.Values[i])
	}
	shared, axes := num.LeadingEigen(x.Cols, directions, func(dst, v []float64) {
		for i := range x.Rows {
			row := x.Row(i)
			row.AddTo(dst, row.Dot(v))
		}
		for col, square := range discounted {
			dst[col] -= square * v[col]
		}
	})

	projected := matrix.NewDense(x.Rows, len(axes))
	along := make([]float64, x.Rows)
	for d, axis := range axes {
		for i := range along {
			along[i] = x.Row(i).Dot(axis)
		}
		scale := 1 - discount
		if all := floats.Dot(along, along); all > 0 {
			scale = max(scale, shared[d]/all)
		}
		for i, value := range along {
			projected.Row(i).Value[d] = float32(value * scale)
		}
	}
	return projected
}
