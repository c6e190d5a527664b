// Package simd holds Shoal's vector kernels. Each has a plain twin in Go, which serves where the processor lacks
// AVX2 or the build has the purego tag, and the same tests run on both.
//
// The assembly checks no bounds, so the functions in this file reslice what they hand it.
package simd

// Level is a set of processor instructions.
type Level int

// AVX2 and AVX512 do the same operations in each lane, so their results are identical.
const (
	Plain Level = iota
	AVX2
	AVX512
)

var level = supported()

// EachLevel calls test once with each set of kernels that this processor can run.
// It is for tests, and nothing else may use a kernel meanwhile.
func EachLevel(test func(Level)) {
	best := level
	defer func() { level = best }()
	for level = Plain; level <= best; level++ {
		test(level)
	}
}

// Dot returns the dot product of a with the start of b.
func Dot(a, b []float32) float32 {
	if level >= AVX2 {
		return dotAVX2(a, b[:len(a)])
	}
	return dotPlain(a, b)
}

// AddScaled adds factor times the start of x to dst.
func AddScaled(dst []float32, factor float32, x []float32) {
	if level >= AVX2 {
		addScaledAVX2(dst, factor, x[:len(dst)])
		return
	}
	addScaledPlain(dst, factor, x)
}

// Accumulate adds weight times row to the start of sum, in double precision.
func Accumulate(sum []float64, row []float32, weight float64) {
	if level >= AVX2 {
		addAVX2(sum[:len(row)], row, weight)
		return
	}
	addPlain(sum, row, weight)
}

// Pack transposes the given rows of a dense matrix into panel.
func Pack(panel, values []float32, rows *[Lanes]int32, cols int) {
	if level >= AVX2 && cols >= 4 {
		packAVX2(panel[:cols*Lanes], values, rows, cols)
		return
	}
	packPlain(panel, values, rows, cols)
}

// Distances writes the squared distance from row r of n dense rows to each lane at dst[r*stride:].
func Distances(dst []float32, stride int, panel, rows []float32, n, cols int) {
	dst = dst[:(n-1)*stride+Lanes]
	panel = panel[:cols*Lanes]
	rows = rows[:n*cols]
	switch {
	case level == Plain || cols == 0:
		distancesPlain(dst, stride, panel, rows, n, cols)
	case level == AVX512 && n >= 4:
		distancesAVX512(dst, stride, panel, rows, n, cols)
	default:
		distancesAVX2(dst, stride, panel, rows, n, cols)
	}
}

// Closest writes one dense row's squared distance from each lane, and returns the first nearest lane.
func Closest(dst *[Lanes]float32, panel, row []float32) int {
	if level >= AVX2 && len(row) > 0 {
		return closestAVX2(dst, panel[:len(row)*Lanes], row)
	}
	return closestPlain(dst, panel, row)
}

// Rank finds the two least in each lane of n rows of distances, and writes them to out from position at.
// The first wins among equals.
func Rank(out *Ranks, at int, distances []float32, n int) {
	if level >= AVX2 {
		rankAVX2(out, at, distances[:n*Lanes], n)
		return
	}
	rankPlain(out, at, distances, n)
}

// SparseDots writes each lane's dot product with a sparse row, and returns the row's squared length.
func SparseDots(dst *[Lanes]float32, panel []float32, index []int32, values []float32) float32 {
	if level >= AVX2 && len(index) > 0 {
		// Indexes ascend, so the last one bounds them all.
		cols := int(index[len(index)-1]) + 1
		return dotsAVX2(dst, panel[:cols*Lanes], index, values[:len(index)])
	}
	return dotsPlain(dst, panel, index, values)
}

// Prefetch asks the processor to bring the given rows of a dense matrix into its cache.
func Prefetch(values []float32, rows []int32, cols int) { prefetch(values, rows, cols) }
