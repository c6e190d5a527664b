//go:build !purego

package simd

import "golang.org/x/sys/cpu"

func supported() Level {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return Plain
	case cpu.X86.HasAVX512F:
		return AVX512
	}
	return AVX2
}

//go:noescape
func dotAVX2(a, b []float32) float32

//go:noescape
func addScaledAVX2(dst []float32, factor float32, x []float32)

//go:noescape
func addAVX2(sum []float64, row []float32, weight float64)

//go:noescape
func packAVX2(panel, values []float32, rows *[Lanes]int32, cols int)

//go:noescape
func distancesAVX2(dst []float32, stride int, panel, rows []float32, n, cols int)

//go:noescape
func distancesAVX512(dst []float32, stride int, panel, rows []float32, n, cols int)

//go:noescape
func closestAVX2(dst *[Lanes]float32, panel, row []float32) int

//go:noescape
func rankAVX2(out *Ranks, at int, distances []float32, n int)

//go:noescape
func dotsAVX2(dst *[Lanes]float32, panel []float32, index []int32, values []float32) float32

//go:noescape
func prefetch(values []float32, rows []int32, cols int)
