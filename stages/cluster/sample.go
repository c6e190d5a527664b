package cluster

import (
	"math/bits"
	"math/rand/v2"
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
