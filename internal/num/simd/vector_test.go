package simd

import (
	"slices"
	"testing"
)

func TestVectorRoutinesAreExactOnWholeNumbers(t *testing.T) {
	for n := range 80 {
		a := make([]float32, n)
		b := make([]float32, n+1)
		want := float32(0)
		sum := slices.Repeat([]float32{7}, n+1)
		for i := range a {
			a[i], b[i] = float32(i%13-6), float32(i*i%17)
			want += a[i] * b[i]
			sum[i] += 3 * b[i]
		}
		b[n] = 1000 // beyond the end, so never read
		if fast, plain := Dot(a, b), dotPlain(a, b); fast != want || plain != want {
			t.Errorf("%d values: dot gives %v and %v, want %v", n, fast, plain, want)
		}
		for _, add := range []func([]float32, float32, []float32){AddScaled, addScaledPlain} {
			got := slices.Repeat([]float32{7}, n+1)
			add(got[:n], 3, b)
			if !slices.Equal(got, sum) {
				t.Errorf("%d values: addScaled gives %v, want %v", n, got, sum)
			}
		}
	}
}
