//go:build !purego

package cluster

import (
	"reflect"
	"testing"
)

// eachKernel runs test on the plain kernels, and on each kind of assembly that this processor has.
func eachKernel(t *testing.T, test func(t *testing.T)) {
	avx2, avx512 := useAVX2, useAVX512
	defer func() { useAVX2, useAVX512 = avx2, avx512 }()
	useAVX2, useAVX512 = false, false
	t.Run("plain", test)
	if useAVX2 = avx2; avx2 {
		t.Run("AVX2", test)
	}
	if useAVX512 = avx512; avx512 {
		t.Run("AVX-512", test)
	}
}

func TestVectorWidthDoesNotChangeAFit(t *testing.T) {
	if !useAVX512 {
		t.Skip("this processor has only one width")
	}
	x, _ := mixture(1500, 9, 7, 3, false, seeded(1))
	wide := Fit(x, 13, Options{})
	useAVX512 = false
	defer func() { useAVX512 = true }()
	if !reflect.DeepEqual(Fit(x, 13, Options{}), wide) {
		t.Error("AVX2 and AVX-512 disagree")
	}
}
