//go:build !purego

package cluster

import "golang.org/x/sys/cpu"

// The AVX2 and AVX-512 kernels do the same operations in each lane, so their results are identical.
var (
	useAVX2   = cpu.X86.HasAVX2 && cpu.X86.HasFMA
	useAVX512 = useAVX2 && cpu.X86.HasAVX512F
)

// The assembly checks no bounds, so the functions below reslice what they hand it.

func pack(panel, values []float32, rows *[lanes]int32, cols int) {
	if useAVX2 && cols >= 4 {
		packAVX2(panel[:cols*lanes], values, rows, cols)
		return
	}
	packPlain(panel, values, rows, cols)
}

func panelDistances(dst []float32, stride int, panel, rows []float32, n, cols int) {
	dst, panel, rows = dst[:(n-1)*stride+lanes], panel[:cols*lanes], rows[:n*cols]
	switch {
	case !useAVX2 || cols == 0:
		distancesPlain(dst, stride, panel, rows, n, cols)
	case useAVX512 && n >= 4:
		distancesAVX512(dst, stride, panel, rows, n, cols)
	default:
		distancesAVX2(dst, stride, panel, rows, n, cols)
	}
}

func closestLane(dst *[lanes]float32, panel, row []float32) int {
	if useAVX2 && len(row) > 0 {
		return closestAVX2(dst, panel[:len(row)*lanes], row)
	}
	return closestPlain(dst, panel, row)
}

func rankLanes(out *ranks, at int, distances []float32, n int) {
	if useAVX2 {
		rankAVX2(out, at, distances[:n*lanes], n)
		return
	}
	rankPlain(out, at, distances, n)
}

func panelDots(dst *[lanes]float32, panel []float32, index []int32, values []float32) float32 {
	if useAVX2 && len(index) > 0 {
		// Indexes ascend, so the last one bounds them all.
		return dotsAVX2(dst, panel[:(int(index[len(index)-1])+1)*lanes], index, values[:len(index)])
	}
	return dotsPlain(dst, panel, index, values)
}

func addScaled(sum []float64, row []float32, weight float64) {
	if useAVX2 {
		addAVX2(sum[:len(row)], row, weight)
		return
	}
	addPlain(sum, row, weight)
}

//go:noescape
func packAVX2(panel, values []float32, rows *[lanes]int32, cols int)

//go:noescape
func distancesAVX2(dst []float32, stride int, panel, rows []float32, n, cols int)

//go:noescape
func distancesAVX512(dst []float32, stride int, panel, rows []float32, n, cols int)

//go:noescape
func closestAVX2(dst *[lanes]float32, panel, row []float32) int

//go:noescape
func rankAVX2(out *ranks, at int, distances []float32, n int)

//go:noescape
func dotsAVX2(dst *[lanes]float32, panel []float32, index []int32, values []float32) float32

//go:noescape
func addAVX2(sum []float64, row []float32, weight float64)

//go:noescape
func prefetch(values []float32, rows []int32, cols int)
