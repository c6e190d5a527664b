package cluster

import (
	"fmt"
	"reflect"
	"testing"

	"shoal/internal/num/simd"
)

func eachKernel(t *testing.T, test func(t *testing.T)) {
	simd.EachLevel(func(level simd.Level) { t.Run(fmt.Sprint("level ", level), test) })
}

func TestVectorWidthDoesNotChangeAFit(t *testing.T) {
	x, _ := mixture(1500, 9, 7, 3, false, seeded(1))
	fits := map[simd.Level]*Result{}
	simd.EachLevel(func(level simd.Level) { fits[level] = Fit(x, 13, Options{}) })
	if fits[simd.AVX512] == nil {
		t.Skip("this processor has only one width")
	}
	if !reflect.DeepEqual(fits[simd.AVX2], fits[simd.AVX512]) {
		t.Error("AVX2 and AVX-512 disagree")
	}
}
