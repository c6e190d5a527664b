package cluster

import (
	"math/bits"
	"math/rand/v2"

	"shoal/stages/matrix"
)

// Sample returns size of the numbers below n, or all of them, drawn uniformly and in ascending order.
func Sample(n, size int, seed uint64) []int {
	size = min(size, n)
	rng := rand.New(rand.NewPCG(seed, 0))
	// Floyd's algorithm (Bentley and Floyd, CACM 30(9), 1987) needs one draw for each number taken.
	taken := make([]uint64, (n+63)/64)
	for last := n - size; last < n; last++ {
		i := rng.IntN(last + 1)
		if taken[i/64]&(1<<(i%64)) != 0 {
			i = last
		}
		taken[i/64] |= 1 << (i % 64)
	}
	rows := make([]int, 0, size)
	for w, word := range taken {
		for ; word != 0; word &= word - 1 {
			rows = append(rows, w*64+bits.TrailingZeros64(word))
		}
	}
	return rows
}

func pick[T any](values []T, rows []int) []T {
	out := make([]T, len(rows))
	for i, row := range rows {
		out[i] = values[row]
	}
	return out
}

func span(from, to int) []int {
	rows := make([]int, to-from)
	for i := range rows {
		rows[i] = from + i
	}
	return rows
}

// compact returns rows at the same distances from each other as x's, in the form that is quickest to measure.
// A sparse matrix loses its unused columns, and becomes dense if it is then nearly so.
func compact(x *matrix.Matrix) *matrix.Matrix {
	if !x.Sparse() {
		return x
	}
	out, renumbered := *x, make([]int32, x.Cols)
	for _, col := range x.Index {
		renumbered[col] = 1
	}
	out.Cols, out.Index = 0, make([]int32, len(x.Index))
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
