package cluster

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 99)) }

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

func rowsOf(rows ...[]float32) *matrix.Matrix {
	x := matrix.NewDense(0, len(rows[0]))
	for _, row := range rows {
		x.Append(matrix.Row{Value: row})
	}
	return x
}

// bothForms returns x dense and sparse.
func bothForms(x *matrix.Matrix) map[string]*matrix.Matrix {
	dense := matrix.NewDense(0, x.Cols)
	sparse := matrix.NewSparse(x.Cols)
	for i := range x.Rows {
		dense.Append(x.Row(i))
		sparse.Append(x.Row(i))
	}
	return map[string]*matrix.Matrix{"dense": dense, "sparse": sparse}
}

// scatter returns normal values, of which about the given share are kept and the rest are zero.
func scatter(rows, cols int, share float64, rng *rand.Rand) *matrix.Matrix {
	x := matrix.NewDense(rows, cols)
	for i := range x.Values {
		if rng.Float64() < share {
			x.Values[i] = float32(rng.NormFloat64())
		}
	}
	return x
}

// unequalGroup draws one of k groups. The first is about three times the size of the last.
func unequalGroup(k int, rng *rand.Rand) int {
	return int(float64(k) * (math.Pow(3, rng.Float64()) - 1) / 2)
}

// mixture draws unequal groups whose centres are at least apart standard deviations from each other.
// With heavy tails they follow Student's t with three degrees of freedom.
func mixture(rows, cols, k int, apart float64, heavy bool, rng *rand.Rand) (x *matrix.Matrix, planted []int32) {
	centres := matrix.NewDense(0, cols)
	for spread := float32(1); centres.Rows < k; spread *= 1.01 {
		centre := scatter(1, cols, 1, rng).Row(0)
		for j := range centre.Value {
			centre.Value[j] *= spread
		}
		if !slices.ContainsFunc(
			num.Sequence[int](centres.Rows),
			func(c int) bool { return matrix.SquaredDistance(centre, centres.Row(c)) < apart*apart },
		) {
			centres.Append(centre)
		}
	}
	x = scatter(rows, cols, 1, rng)
	for i := range rows {
		group, scale := unequalGroup(k, rng), float32(1)
		if heavy {
			scale = float32(0.8 * math.Sqrt(3/scatter(1, 3, 1, rng).Row(0).SquaredNorm()))
		}
		for j, v := range centres.Row(group).Value {
			x.Values[i*cols+j] = v + scale*x.Values[i*cols+j]
		}
		planted = append(planted, int32(group))
	}
	return x, planted
}

// viewers draws unit rows of items, two thirds from the viewer's own genre of 80 and the rest from anywhere.
func viewers(rows, cols, k int, rng *rand.Rand) (x *matrix.Matrix, planted []int32) {
	x = matrix.NewSparse(cols)
	for range rows {
		group := unequalGroup(k, rng)
		items := make([]int32, 8+int(15*rng.ExpFloat64()))
		for i := range items {
			rank := math.Pow(rng.Float64(), 2)
			items[i] = int32(rank * float64(cols))
			if rng.IntN(3) > 0 {
				items[i] = int32(cols - 1 - 80*group - int(rank*80))
			}
		}
		slices.Sort(items)
		items = slices.Compact(items)
		x.Append(matrix.Row{Index: items, Value: slices.Repeat([]float32{1}, len(items))})
		planted = append(planted, int32(group))
	}
	x.Normalize()
	return x, planted
}
