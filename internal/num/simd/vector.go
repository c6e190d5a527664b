package simd

// The plain twins of the routines in vector_amd64.s. The same test runs on both.

func dotPlain(a, b []float32) float32 {
	var s0, s1, s2, s3 float32
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		s0 = s0 + a[0]*b[0]
		s1 = s1 + a[1]*b[1]
		s2 = s2 + a[2]*b[2]
		s3 = s3 + a[3]*b[3]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return s0 + s1 + s2 + s3
}

func addScaledPlain(dst []float32, factor float32, x []float32) {
	for i := range dst {
		dst[i] += factor * x[i]
	}
}
