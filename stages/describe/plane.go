package describe

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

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

// newPlane uses Lanczos's method (1950), which needs no covariance matrix and so suits sparse rows of any width.
func newPlane(x *matrix.Matrix) *plane {
	const steps = 30
	p, meanSquare := &plane{mean: make([]float64, x.Cols)}, 0.0
	for i := range x.Rows {
		addRow(p.mean, 1/float64(x.Rows), x.Row(i))
		meanSquare += x.Row(i).SquaredNorm() / float64(x.Rows)
	}
	total := math.Pow(radius(meanSquare, p.mean), 2)

	// covariance is that of the rows within the basis, each of whose vectors comes from the image of the last.
	basis, rng := make([][]float64, min(steps, x.Cols)), rand.New(rand.NewPCG(1, 1))
	covariance, next := mat.NewSymDense(len(basis), nil), make([]float64, x.Cols)
	for i := range basis {
		for !orthonormalise(next, basis[:i]) {
			for j := range next {
				next[j] = rng.NormFloat64()
			}
		}
		basis[i], next = next, p.image(x, next)
		for j := range i + 1 {
			covariance.SetSym(i, j, floats.Dot(next, basis[j]))
		}
	}

	var eigen mat.EigenSym
	var vectors mat.Dense
	solved := total > 0 && eigen.Factorize(covariance, true)
	if solved {
		eigen.VectorsTo(&vectors)
	}
	for a := range p.axes {
		axis, variance := make([]float64, x.Cols), 0.0
		if at := len(basis) - 1 - a; solved && at >= 0 {
			variance = max(eigen.Values(nil)[at], 0)
			for i, vector := range basis {
				floats.AddScaled(axis, vectors.At(i, at), vector)
			}
		}
		// A fixed sign keeps the map from mirroring between reports.
		if floats.Sum(axis) < 0 {
			floats.Scale(-1, axis)
		}
		p.axes[a], p.origin[a], p.variance[a] = axis, floats.Dot(p.mean, axis), ratio(variance, total)
	}
	return p
}

// image multiplies v by the rows' covariance matrix.
func (p *plane) image(x *matrix.Matrix, v []float64) []float64 {
	image, origin := make([]float64, len(v)), floats.Dot(p.mean, v)
	for i := range x.Rows {
		addRow(image, (dot(x.Row(i), v)-origin)/float64(x.Rows), x.Row(i))
	}
	return image
}

// orthonormalise makes v a unit vector at right angles to the basis, and reports whether more than rounding was left of it.
func orthonormalise(v []float64, basis [][]float64) bool {
	before := floats.Norm(v, 2)
	for _, b := range basis {
		floats.AddScaled(v, -floats.Dot(v, b), b)
	}
	after := floats.Norm(v, 2)
	floats.Scale(1/after, v)
	return after > 1e-6*before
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
