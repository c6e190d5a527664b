package describe

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/stages/assign"
)

// Map is a uniform sample of a group's users, on the two principal components of their prepared features.
// Each segment's Centre is on the same axes.
type Map struct {
	// Variance is the share of the sample's variance that lies along each axis.
	Variance [2]Number   `json:"variance"`
	X        []Number    `json:"x"`
	Y        []Number    `json:"y"`
	Segments []assign.ID `json:"segments"`
}

// plane is the two directions in which some rows vary most.
type plane struct {
	mean     []float64
	axes     [2][]float64
	origin   [2]float64
	variance [2]Number
}

func newPlane(x *matrix.Matrix) *plane {
	p := &plane{mean: make([]float64, x.Cols)}
	rows := float64(x.Rows)
	meanSquare := 0.0
	for i := range x.Rows {
		x.Row(i).AddTo(p.mean, 1/rows)
		meanSquare += x.Row(i).SquaredNorm() / rows
	}
	total := math.Pow(radius(meanSquare, p.mean), 2)
	timesCovariance := func(dst, v []float64) {
		origin := floats.Dot(p.mean, v)
		for i := range x.Rows {
			row := x.Row(i)
			row.AddTo(dst, (row.Dot(v)-origin)/rows)
		}
	}
	variances, axes := num.LeadingEigen(x.Cols, len(p.axes), timesCovariance)
	for a := range p.axes {
		p.axes[a] = make([]float64, x.Cols)
		p.variance[a] = ratio(0, total)
		if total > 0 && a < len(axes) {
			// A fixed sign keeps the map from mirroring between reports.
			if floats.Sum(axes[a]) < 0 {
				floats.Scale(-1, axes[a])
			}
			p.axes[a] = axes[a]
			p.origin[a] = floats.Dot(p.mean, axes[a])
			p.variance[a] = ratio(max(variances[a], 0), total)
		}
	}
	return p
}

// project places a point, given by its dot product with an axis.
func (p *plane) project(along func(axis []float64) float64) [2]Number {
	return [2]Number{Number(along(p.axes[0]) - p.origin[0]), Number(along(p.axes[1]) - p.origin[1])}
}
