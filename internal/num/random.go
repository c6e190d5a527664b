package num

import (
	"math/bits"
	"math/rand/v2"
)

// Mix scrambles a number, so that neighbouring inputs give unrelated outputs. To hash with a seed, use
// Mix(Mix(seed) ^ x). It is the finaliser of SplitMix64 (Steele, Lea and Flood, 2014).
func Mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Unit turns random bits into a number that is at least 0 and below 1.
func Unit(random uint64) float64 { return float64(random>>11) / (1 << 53) }

// Shuffle puts values in a random order.
func Shuffle[T any](values []T, rng *rand.Rand) {
	rng.Shuffle(len(values), func(a, b int) { values[a], values[b] = values[b], values[a] })
}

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
	numbers := make([]int, 0, size)
	for w, word := range taken {
		for ; word != 0; word &= word - 1 {
			numbers = append(numbers, w*64+bits.TrailingZeros64(word))
		}
	}
	return numbers
}
