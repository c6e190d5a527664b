package num

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// Eigen returns a symmetric matrix's eigenvalues, largest first, and a unit eigenvector for each.
// It returns nil if they do not converge.
func Eigen(symmetric mat.Symmetric) (values []float64, vectors [][]float64) {
	var eigen mat.EigenSym
	if !eigen.Factorize(symmetric, true) {
		return nil, nil
	}
	var columns mat.Dense
	eigen.VectorsTo(&columns)
	values = eigen.Values(nil)
	for i := range slices.Backward(values) {
		vectors = append(vectors, orient(mat.Col(nil, i, &columns)))
	}
	slices.Reverse(values)
	return values, vectors
}

// LeadingEigen is Eigen for the count largest eigenvalues of a matrix that is too wide to hold, such as the
// covariance of sparse rows. multiply must add the matrix times v to dst. It may return fewer than count.
// It is Lanczos's method (1950) with full reorthogonalisation, which gonum lacks.
func LeadingEigen(size, count int, multiply func(dst, v []float64)) (values []float64, vectors [][]float64) {
	steps := min(size, 2*count+26)
	if steps == 0 {
		return nil, nil
	}
	rng := rand.New(rand.NewPCG(1, 1))
	// Each vector of the basis comes from the image of the last, and reduced is the matrix within that basis.
	basis := make([][]float64, steps)
	reduced := mat.NewSymDense(steps, nil)
	next := make([]float64, size)
	for i := range basis {
		for !orthonormalise(next, basis[:i]) {
			for j := range next {
				next[j] = rng.NormFloat64()
			}
		}
		basis[i] = next
		next = make([]float64, size)
		multiply(next, basis[i])
		for j := range i + 1 {
			reduced.SetSym(i, j, floats.Dot(next, basis[j]))
		}
	}

	values, mixes := Eigen(reduced)
	count = min(count, len(values))
	for _, mix := range mixes[:count] {
		vector := make([]float64, size)
		for i, weight := range mix {
			floats.AddScaled(vector, weight, basis[i])
		}
		vectors = append(vectors, orient(vector))
	}
	return values[:count], vectors
}

// orthonormalise makes v a unit vector at right angles to the basis, by modified Gram-Schmidt.
// It reports whether more than rounding was left of it.
func orthonormalise(v []float64, basis [][]float64) bool {
	before := floats.Norm(v, 2)
	// A second pass removes what rounding left in the first.
	for range 2 {
		for _, b := range basis {
			floats.AddScaled(v, -floats.Dot(v, b), b)
		}
	}
	after := floats.Norm(v, 2)
	floats.Scale(1/after, v)
	return after > 1e-6*before
}

// orient makes the largest element positive. An eigenvector's sign is arbitrary, and must not flip between fits.
func orient(vector []float64) []float64 {
	bySize := func(a, b float64) int { return cmp.Compare(math.Abs(a), math.Abs(b)) }
	if slices.MaxFunc(vector, bySize) < 0 {
		floats.Scale(-1, vector)
	}
	return vector
}
