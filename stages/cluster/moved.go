package cluster

import "shoal/internal/num"

// Sample is num.Sample.
func Sample(n, size int, seed uint64) []int { return num.Sample(n, size, seed) }
