package method

import (
	"math"

	"shoal/internal/num/matrix"
	"shoal/stages/feature"
)

const (
	// decisiveEvidence is twice the log of the likelihood ratio at which a move in three columns does not wait:
	// odds of about 100,000 to 1. Chance ratios grow with the root of the number of columns, and so does this.
	decisiveEvidence = 23
	// leastVariance is the share of the mean variance under which no cluster's is taken to be, so that a column
	// in which its members happen to agree does not make every difference decisive.
	leastVariance = 0.05
	// decisiveGain is the share of a typical member's preference for a cluster that is decisive in a sparse space.
	decisiveGain = 0.7
)

// variancesAround returns each cluster's mean squared distance from its centre in each column of dense rows.
func variancesAround(x, centres *matrix.Matrix, labels []int32) *matrix.Matrix {
	sums, sizes := make([]float64, len(centres.Values)), make([]int, centres.Rows)
	all := 0.0
	for i, c := range labels {
		sizes[c]++
		centre := centres.Row(int(c)).Value
		for column, value := range x.Row(i).Value {
			gap := float64(value - centre[column])
			sums[int(c)*x.Cols+column] += gap * gap
			all += gap * gap
		}
	}
	const smallest = 1e-12
	least := max(leastVariance*all/float64(max(len(labels)*x.Cols, 1)), smallest)
	variances := matrix.NewDense(centres.Rows, centres.Cols)
	for i, sum := range sums {
		variances.Values[i] = float32(min(max(sum/float64(max(sizes[i/x.Cols], 1)), least), math.MaxFloat32))
	}
	return variances
}

// Decisive holds where the other centroid is far nearer. A feature that wavers keeps a user far from every centroid,
// so it also holds where the features that are steady among the members leave no doubt.
func (c *centroids) Decisive(v *feature.Values, from, to int) int {
	p := c.binding.Part
	switch {
	case c.distances[to] < (1-decisiveMargin)*c.distances[from]:
		return to
	case c.encoder.Sparse():
		return onlyIf(float64(c.distances[from]-c.distances[to]) >= decisiveGain*typicalGain(p, from, to), to)
	case p.Variances == nil || c.encoder.HasGap(v):
		return None
	}
	row, _ := c.encoder.Row(v)
	// The nearest centroid may be so only by the feature that wavers, so any that is nearer than from may win.
	likeliest := None
	toBeat := surprise(p, from, row.Value) - decisiveEvidence*math.Sqrt(max(float64(len(row.Value))/3, 1))
	for other, distance := range c.distances {
		if distance >= c.distances[from] {
			continue
		}
		there := surprise(p, other, row.Value)
		if there < toBeat {
			likeliest, toBeat = other, there
		}
	}
	return likeliest
}

// surprise is −2 ln of a row's likelihood in a cluster, up to a constant, if its columns are normal and independent.
func surprise(p *Part, cluster int, row []float32) (sum float64) {
	centre, variances := p.Centres.Row(cluster).Value, p.Variances.Row(cluster).Value
	for column, x := range row {
		gap, variance := float64(x-centre[column]), float64(variances[column])
		sum += gap*gap/variance + math.Log(variance)
	}
	return sum
}

// typicalGain is how much nearer, squared, the members of to are to its centroid than to that of from, on average.
func typicalGain(p *Part, from, to int) float64 {
	gain := matrix.SquaredDistance(p.Centres.Row(from), p.Centres.Row(to))
	if p.Space.Unit {
		// The mean of unit rows is shorter than their centroid by their mean cosine with it.
		gain *= 1 - p.Spreads[to]/2
	}
	return gain
}
