//go:build !amd64 || purego

package cluster

func pack(panel, values []float32, rows *[lanes]int32, cols int) {
	packPlain(panel, values, rows, cols)
}

func panelDistances(dst []float32, stride int, panel, rows []float32, n, cols int) {
	distancesPlain(dst, stride, panel, rows, n, cols)
}

func closestLane(dst *[lanes]float32, panel, row []float32) int { return closestPlain(dst, panel, row) }

func rankLanes(out *ranks, at int, distances []float32, n int) { rankPlain(out, at, distances, n) }

func panelDots(dst *[lanes]float32, panel []float32, index []int32, values []float32) float32 {
	return dotsPlain(dst, panel, index, values)
}

func addScaled(sum []float64, row []float32, weight float64) { addPlain(sum, row, weight) }

func prefetch([]float32, []int32, int) {}
