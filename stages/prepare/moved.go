package prepare

import "shoal/internal/num"

// Sort is num.Sort.
func Sort(values []float64) { num.Sort(values) }

// Bin is num.Bin.
func Bin(edges []float64, x float64) int { return num.Bin(edges, x) }

// EqualFrequency is num.EqualFrequency.
func EqualFrequency(sorted []float64, bins int) []float64 { return num.EqualFrequency(sorted, bins) }
