package cluster

import (
	"math"
	"math/rand/v2"

	"shoal/stages/matrix"
)

// project returns sparse rows as dense ones along their leading directions, found by randomised subspace iteration
// (Halko, Martinsson and Tropp, 2011). The means of k clusters span at most k directions, so the clusters survive
// while most of the noise goes (Drineas et al., "Clustering large graphs via the singular value decomposition", 2004).
//
// One popular column would be a leading direction by itself, and split every cluster into those who have it and
// those who do not. So the diagonal of XᵀX is discounted, and each direction is scaled by the share of its
// variance that comes from columns occurring together.
func project(x *matrix.Matrix, directions int, rng *rand.Rand) *matrix.Matrix {
	const rounds, discount = 6, 0.9
	out, basis := matrix.NewDense(x.Rows, directions), matrix.NewDense(directions, x.Cols)
	for i := range out.Values {
		out.Values[i] = rng.Float32() - 0.5
	}
	sums, own := make([]float64, x.Cols*directions), make([]float64, x.Cols)
	for i, col := range x.Index {
		own[col] += discount * float64(x.Values[i]) * float64(x.Values[i])
	}
	for range rounds {
		for col, square := range own {
			for d := range directions {
				sums[col*directions+d] = -square * float64(basis.Values[d*x.Cols+col])
			}
		}
		for i := range x.Rows {
			row := x.Row(i)
			for j, col := range row.Index {
				addScaled(sums[int(col)*directions:], out.Row(i).Value, float64(row.Value[j]))
			}
		}
		orthonormalize(basis, sums)
		panels := packAll(basis)
		var dots [lanes]float32
		for i := range x.Rows {
			for row, at := x.Row(i), 0; at < directions; at += lanes {
				panelDots(&dots, panels[at*x.Cols:], row.Index, row.Value)
				copy(out.Row(i).Value[at:], dots[:])
			}
		}
	}
	for d := range directions {
		var all, alone float64
		for i := d; i < len(out.Values); i += directions {
			all += float64(out.Values[i]) * float64(out.Values[i])
		}
		for col, v := range basis.Row(d).Value {
			alone += own[col] * float64(v) * float64(v)
		}
		if all > 0 {
			shared := float32(max(1-discount, 1-alone/all))
			for i := d; i < len(out.Values); i += directions {
				out.Values[i] *= shared
			}
		}
	}
	return out
}

// orthonormalize fills the rows of basis from the columns of a table, by modified Gram-Schmidt.
// A column that adds nothing to those before it gives zeros.
func orthonormalize(basis *matrix.Matrix, table []float64) {
	v := make([]float64, basis.Cols)
	length := func() float64 {
		sum := 0.0
		for _, value := range v {
			sum += value * value
		}
		return math.Sqrt(sum)
	}
	for d := range basis.Rows {
		for col := range v {
			v[col] = table[col*basis.Rows+d]
		}
		before := length()
		for earlier := range d {
			along, direction := 0.0, basis.Row(earlier).Value
			for col, value := range direction {
				along += float64(value) * v[col]
			}
			addScaled(v, direction, -along)
		}
		scale := 0.0
		if after := length(); after > 1e-5*before {
			scale = 1 / after
		}
		for col, direction := 0, basis.Row(d).Value; col < len(v); col++ {
			direction[col] = float32(v[col] * scale)
		}
	}
}
