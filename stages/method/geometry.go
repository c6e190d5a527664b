package method

import (
	"slices"

	"shoal/internal/num/matrix"
	"shoal/stages/cluster"
)

// starvedShare is the size, against an even share of the users, under which a cluster is starved.
const starvedShare = 0.01

func centroidsOf(x *matrix.Matrix, labels []int32, k int, spherical bool) (*matrix.Matrix, []int) {
	means, sizes := cluster.Means(x, labels, k)
	if spherical {
		means.Normalize()
	}
	return means, sizes
}

// spreadsAround returns each cluster's mean squared distance from its dense centre.
func spreadsAround(x, centres *matrix.Matrix, labels []int32) []float64 {
	spreads, sizes := make([]float64, centres.Rows), make([]int, centres.Rows)
	for i, c := range labels {
		if c < 0 {
			continue
		}
		sizes[c]++
		// |x − c|² = |c|² + Σ x·(x − 2c) needs only the entries that a sparse row has.
		row, centre, part := x.Row(i), centres.Row(int(c)).Value, 0.0
		for e, value := range row.Value {
			part += float64(value) * (float64(value) - 2*float64(centre[row.Column(e)]))
		}
		spreads[c] += part
	}
	for c, size := range sizes {
		if size > 0 {
			spreads[c] = max(spreads[c]/float64(size)+centres.Row(c).SquaredNorm(), 0)
		}
	}
	return spreads
}

func total(spreads []float64, sizes []int) (cost float64) {
	for c, size := range sizes {
		cost += spreads[c] * float64(size)
	}
	return cost
}

func sum(values []float32) (total float64) {
	for _, x := range values {
		total += float64(x)
	}
	return total
}

// stake is what a gain in the sum of squares is measured against: the sum within the clusters or, where
// that is mostly noise that no centroid could explain (as in wide sparse rows), the smaller sum between them.
// It is never so small that rounding could pass for a gain.
func stake(within float64, centres *matrix.Matrix, sizes []int) float64 {
	middle, users := make([]float32, centres.Cols), 0
	for c, size := range sizes {
		users += size
		for column, x := range centres.Row(c).Value {
			middle[column] += (x - middle[column]) * float32(size) / float32(max(users, 1))
		}
	}
	between := 0.0
	for c, size := range sizes {
		between += float64(size) * matrix.SquaredDistance(centres.Row(c), matrix.Row{Value: middle})
	}
	return max(min(within, between), 1e-3*max(within, between))
}

func starved(sizes []int) bool {
	users := 0
	for _, size := range sizes {
		users += size
	}
	return float64(slices.Min(sizes)*len(sizes)) < starvedShare*float64(users)
}

// jumped reports whether a group of users lies so far from a part's centre c that it is another group:
// over halfway to the next centre, in any direction, and well outside the cluster's own spread.
func jumped(p *Part, c int, mean matrix.Row) bool {
	centre := p.Centres.Row(c)
	distance := matrix.SquaredDistance(centre, mean)
	if distance <= p.Spreads[c] {
		return false
	}
	for other := range p.Centres.Rows {
		if other != c && distance > matrix.SquaredDistance(centre, p.Centres.Row(other))/4 {
			return true
		}
	}
	return false
}

// Strayed reports whether the rows with label 0 are another group than the one round a part's centre c.
func Strayed(p *Part, c int, x *matrix.Matrix, labels []int32) bool {
	mean, _ := centroidsOf(x, labels, 1, p.Space.Unit)
	return jumped(p, c, mean.Row(0))
}
