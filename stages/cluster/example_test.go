package cluster

import (
	"fmt"
	"slices"

	"shoal/internal/num/matrix"
)

func ExampleFit() {
	x := &matrix.Matrix{Rows: 5, Cols: 1, Values: []float32{1, 2, 3, 20, 22}}
	result := Fit(x, 2, Options{})
	fmt.Println(slices.Sorted(slices.Values(result.Centroids.Values)), result.Cost)
	// Output: [2 21] 4
}
