package cluster

import (
	"shoal/internal/num/matrix"
)

// compact returns rows at the same distances from each other as x's, in the form that is quickest to measure.
// A sparse matrix loses its unused columns, and becomes dense if it is then nearly so.
func compact(x *matrix.Matrix) *matrix.Matrix {
	if !x.Sparse() {
		return x
	}
	out := *x
	renumbered := make([]int32, x.Cols)
	for _, col := range x.Index {
		renumbered[col] = 1
	}
	out.Cols = 0
	out.Index = make([]int32, len(x.Index))
	for col, used := range renumbered {
		renumbered[col] = int32(out.Cols)
		out.Cols += int(used)
	}
	for i, col := range x.Index {
		out.Index[i] = renumbered[col]
	}
	const zerosPerValue = 8
	if out.Rows*out.Cols > zerosPerValue*len(out.Values) {
		return &out
	}
	dense := matrix.NewDense(out.Rows, out.Cols)
	for i := range out.Rows {
		out.Row(i).CopyTo(dense.Row(i).Value)
	}
	return dense
}
