//go:build !amd64 || purego

package classify

func dot(a, b []float32) float32 { return dotPlain(a, b) }

func addScaled(dst []float32, factor float32, x []float32) { addScaledPlain(dst, factor, x) }
