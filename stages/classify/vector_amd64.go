//go:build !purego

package classify

import "golang.org/x/sys/cpu"

var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// dot returns the dot product of a with the start of b.
func dot(a, b []float32) float32 {
	if useAVX2 {
		return dotAVX2(a, b[:len(a)]) // resliced, because the assembly checks no bounds
	}
	return dotPlain(a, b)
}

// addScaled adds factor times the start of x to dst.
func addScaled(dst []float32, factor float32, x []float32) {
	if useAVX2 {
		addScaledAVX2(dst, factor, x[:len(dst)])
		return
	}
	addScaledPlain(dst, factor, x)
}

//go:noescape
func dotAVX2(a, b []float32) float32

//go:noescape
func addScaledAVX2(dst []float32, factor float32, x []float32)
