package describe

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"shoal/stages/assign"
	"shoal/stages/matrix"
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

// newPlane uses power iteration, which needs no covariance matrix and so suits sparse rows of any width.
func newPlane(x *matrix.Matrix) *plane {
	const maxSteps, tolerance = 100, 1e-6
	p, total, n := &plane{mean: make([]float64, x.Cols)}, 0.0, float64(x.Rows)
	for i := range x.Rows {
		addRow(p.mean, 1/n, x.Row(i))
		total += x.Row(i).SquaredNorm() / n
	}
	floor := total * 1e-12 // variance under this is rounding
	total -= floats.Dot(p.mean, p.mean)

	rng, next := rand.New(rand.NewPCG(1, 1)), make([]float64, x.Cols)
	for a := range p.axes {
		axis, variance := make([]float64, x.Cols), 0.0
		for j := range axis {
			axis[j] = rng.NormFloat64()
		}
		for range maxSteps {
			clear(next)
			origin := floats.Dot(p.mean, axis)
			for i := range x.Rows {
				addRow(next, (dot(x.Row(i), axis)-origin)/n, x.Row(i))
			}
			if a == 1 {
				floats.AddScaled(next, -floats.Dot(next, p.axes[0]), p.axes[0])
			}
			if variance = floats.Norm(next, 2); variance <= floor || total <= floor {
				clear(axis)
				variance = 0
				break
			}
			floats.Scale(1/variance, next)
			axis, next = next, axis
			if floats.Distance(axis, next, 2) < tolerance {
				break
			}
		}
		// A fixed sign keeps the map from mirroring between reports.
		if math.Signbit(floats.Sum(axis)) {
			floats.Scale(-1, axis)
		}
		p.axes[a], p.origin[a], p.variance[a] = axis, floats.Dot(p.mean, axis), ratio(variance, max(total, 0))
	}
	return p
}

// project places a point, given by its dot product with an axis.
func (p *plane) project(along func(axis []float64) float64) [2]Number {
	return [2]Number{Number(along(p.axes[0]) - p.origin[0]), Number(along(p.axes[1]) - p.origin[1])}
}

func dot(row matrix.Row, dense []float64) (sum float64) {
	for i, x := range row.Value {
		sum += float64(x) * dense[row.Column(i)]
	}
	return sum
}

func addRow(dense []float64, weight float64, row matrix.Row) {
	for i, x := range row.Value {
		dense[row.Column(i)] += weight * float64(x)
	}
}
