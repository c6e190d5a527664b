package prepare

import (
	"math"
	"slices"
	"sort"

	"shoal/internal/num"
)

// distribution is a sorted sample that only counts its zeros, which are most of a vector's column.
type distribution struct {
	others    []float64
	negatives int
	zeros     int
}

// newDistribution takes over values, and adds that many more zeros.
func newDistribution(values []float64, zeros int) distribution {
	others := values[:0]
	for _, x := range values {
		if x != 0 {
			others = append(others, num.Clamp(x, -largestValue, largestValue))
		}
	}
	num.Sort(others)
	zeros += len(values) - len(others)
	return distribution{others: others, negatives: sort.SearchFloat64s(others, 0), zeros: zeros}
}

func (d distribution) len() int { return len(d.others) + d.zeros }

func (d distribution) constant() bool { return d.len() == 0 || d.at(0) == d.at(d.len()-1) }

func (d distribution) at(i int) float64 {
	switch {
	case i < d.negatives:
		return d.others[i]
	case i < d.negatives+d.zeros:
		return 0
	}
	return d.others[i-d.zeros]
}

func (d distribution) quantile(p float64) float64 { return num.QuantileFunc(d.len(), p, d.at) }

// moments describes the values after s has shaped them.
func (d distribution) moments(s *Scale) num.Moments {
	var m num.Moments
	for _, x := range d.others {
		m.Add(s.shape(x))
	}
	m.Merge(num.Moments{N: float64(d.zeros), Mean: s.shape(0)})
	return m
}

// skew is the skewness of the values after s has shaped them.
func (d distribution) skew(s *Scale) float64 {
	z := num.ZScore(d.moments(s))
	cube := func(x float64) float64 {
		score := z.Apply(s.shape(x))
		return score * score * score
	}
	sum := 0.0
	if d.zeros > 0 {
		sum = cube(0) * float64(d.zeros)
	}
	for _, x := range d.others {
		sum += cube(x)
	}
	return sum / float64(max(d.len(), 1))
}

// run returns the positions from and to which the values equal x.
func (d distribution) run(x float64) (from, to int) {
	from = sort.Search(d.len(), func(i int) bool { return d.at(i) >= x })
	to = sort.Search(d.len(), func(i int) bool { return d.at(i) > x })
	return from, to
}

// ranks returns distinct values spread over the sample, each with its mean rank from 0 to 1.
func (d distribution) ranks(knots int) (values, levels []float64) {
	last := d.len() - 1
	for i := range knots + 1 {
		values = append(values, d.at(i*last/knots))
	}
	values = slices.Compact(values)
	for _, x := range values {
		from, to := d.run(x)
		levels = append(levels, float64(from+to-1)/2/float64(last))
	}
	return values, levels
}

// binsWithZeroAlone returns the edges of equal-frequency bins of the non-zero values, and of one more for zero.
func (d distribution) binsWithZeroAlone(bins int) []float64 {
	edges := num.EqualFrequency(d.others, bins)
	if d.zeros > 0 && d.negatives > 0 {
		edges = append(edges, 0)
	}
	if d.zeros > 0 && d.negatives < len(d.others) {
		leastPositive := d.others[d.negatives]
		edges = slices.DeleteFunc(edges, func(edge float64) bool { return edge == leastPositive })
		edges = append(edges, math.SmallestNonzeroFloat64)
	}
	slices.Sort(edges)
	return edges
}

// SteadyEdges returns the old edges if they still put nearly all of the values in the same bins as the fresh
// ones do. Otherwise every new sample would move the users who are next to an edge.
func SteadyEdges(old, fresh, values []float64) []float64 {
	const tolerated = 0.05
	shifted := 0
	for _, x := range values {
		if num.Bin(old, x) != num.Bin(fresh, x) {
			shifted++
		}
	}
	if old == nil || float64(shifted) > tolerated*float64(len(values)) {
		return fresh
	}
	return old
}
