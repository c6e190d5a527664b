package classify

import (
	"math"
	"math/rand/v2"
	"slices"

	"shoal/internal/num/simd"
	"shoal/internal/spec"
	"shoal/internal/wire"
)

// maxLandmarks bounds the rank of a kernel, and so the time to fit and to classify.
const maxLandmarks = 400

// kernel turns a row into coordinates whose dot products are the polynomial kernel (1 + x·y/columns)^Degree,
// so that a linear SVM on them is the kernel SVM. They are exact while there are at most maxLandmarks
// rows or monomials, and otherwise a projection on the landmarks (Chen et al., randomly pivoted Cholesky, 2022).
type kernel struct {
	Degree    int                  `json:"degree"`
	Landmarks wire.Packed[float32] `json:"landmarks"`
	// Factor is the Cholesky factor of the landmarks' kernel matrix: row i has i+1 values.
	Factor wire.Packed[float32] `json:"factor"`
}

// expansion is a training table in a kernel's coordinates.
type expansion struct {
	Table
	kernel *kernel
}

func fitKernel(t Table, degree int, seed uint64) expansion {
	k, random := &kernel{Degree: degree}, rand.New(rand.NewPCG(seed, uint64(degree)))
	coordinates := grid[float32](t.Len(), min(maxLandmarks, t.Len()))
	// unexplained is the share of each row's squared length that the landmarks so far miss.
	lengths, unexplained := make([]float64, t.Len()), make([]float64, t.Len())
	for i := range lengths {
		lengths[i], unexplained[i] = float64(k.between(t.Row(i), t.Row(i))), 1
	}
	rank := 0
	for ; rank < len(coordinates[0]); rank++ {
		pivot, highest := -1, 0.0
		for i, share := range unexplained {
			priority := share / (random.ExpFloat64() + 1e-300)
			if share > 1e-3 && priority > highest {
				pivot, highest = i, priority
			}
		}
		if pivot < 0 {
			break
		}
		k.Landmarks = append(k.Landmarks, t.Row(pivot)...)
		k.Factor = append(k.Factor, coordinates[pivot][:rank]...)
		k.Factor = append(k.Factor, float32(math.Sqrt(unexplained[pivot]*lengths[pivot])))
		for i, known := range coordinates {
			known[rank] = k.coordinate(known[:rank], t.Row(i))
			unexplained[i] -= float64(known[rank]) * float64(known[rank]) / lengths[i]
		}
	}
	out := expansion{Table{Columns: make([]string, rank)}, k}
	for _, row := range coordinates {
		out.Values = append(out.Values, row[:rank]...)
	}
	return out
}

func (k *kernel) between(a, b []float32) float32 {
	base, power := 1+simd.Dot(a, b)/float32(len(a)), float32(1)
	for range k.Degree {
		power *= base
	}
	return power
}

// coordinate returns the next of a row's coordinates, by forward substitution.
func (k *kernel) coordinate(known, row []float32) float32 {
	i := len(known)
	factor := k.Factor[i*(i+1)/2:]
	return (k.between(row, k.Landmarks[i*len(row):]) - simd.Dot(known, factor)) / factor[i]
}

func (k *kernel) expand(dst, row []float32) {
	for i := range dst {
		dst[i] = k.coordinate(dst[:i], row)
	}
}

func (k *kernel) rank(columns int) int { return len(k.Landmarks) / columns }

func (k *kernel) fits(columns int) bool {
	rank := k.rank(columns)
	return k.Degree <= spec.MaxDegree && len(k.Factor) == rank*(rank+1)/2 && !slices.ContainsFunc(k.Factor, isMissing)
}
