package cluster

import (
	"math"
	"math/rand/v2"

	"shoal/stages/matrix"
)

// project returns sparse rows as dense ones along their leading directions, found by randomised subspace iteration
// (Halko, Martinsson and Tropp, 2011). The means of k clusters span at most k directions, so the clusters survive
// while most of the noise goes (Drineas et al., "Clustering large graphs via the singular value decomposition", 2004).
func project(x *matrix.Matrix, directions int, rng *rand.Rand) *matrix.Matrix {
	const rounds = 5
	out, basis := matrix.NewDense(x.Rows, directions), matrix.NewDense(directions, x.Cols)
	for i := range out.Values {
		out.Values[i] = rng.Float32() - 0.5
	}
	sums := make([]float64, x.Cols*directions)
	for range rounds {
		clear(sums)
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
