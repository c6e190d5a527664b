package cluster

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"shoal/internal/num/matrix"
)

// The sizes straddle every step of the kernels: 4 columns, 4 and 8 points, 16 lanes.
func TestFinderAgreesWithTheDefinition(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		rng := seeded(1)
		for _, cols := range []int{0, 1, 3, 4, 7, 16, 37} {
			for _, k := range []int{1, 3, 4, 5, 8, 11, 16, 17, 39} {
				for pointForm, points := range bothForms(scatter(k, cols, 0.6, rng)) {
					for rowForm, x := range bothForms(scatter(35, cols, 0.6, rng)) {
						if err := checkFinder(points, x); err != nil {
							t.Fatalf("%d %s points, %s rows, %d columns: %v", k, pointForm, rowForm, cols, err)
						}
					}
				}
			}
		}
	})
}

func checkFinder(points, x *matrix.Matrix) error {
	f := NewFinder(points)
	batch := make([][]float32, x.Rows)
	labels, distances := f.Assign(x)
	f.forDistances(x, func(i int, distances []float32) { batch[i] = slices.Clone(distances) })
	for i := range x.Rows {
		padded := slices.Repeat([]float32{-1}, f.Len()+1)
		nearest, all := f.Distances(padded, x.Row(i)), padded[:f.Len()]
		for c, got := range all {
			if want := matrix.SquaredDistance(x.Row(i), points.Row(c)); !near(float64(got), want, 1e-5) {
				return fmt.Errorf("row %d is %v from point %d, want %v", i, got, c, want)
			}
		}
		switch {
		case padded[f.Len()] != -1:
			return fmt.Errorf("row %d wrote past the last point", i)
		case nearest != slices.Index(all, slices.Min(all)):
			return fmt.Errorf("%d is not the first least of %v", nearest, all)
		case int(labels[i]) != nearest || distances[i] != all[nearest] || !slices.Equal(batch[i], all):
			return fmt.Errorf("row %d differs between single and batch calls", i)
		}
	}
	return nil
}

func TestRanksGiveTheLeadOverTheSecondNearest(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		b := &block{to: 3}
		b.rank(rowsOf([]float32{1}, []float32{5}, []float32{19}), b.all(), []float32{20, 0, 10}, 3)
		if !slices.Equal(b.ranks.Nearest[:3], []int32{1, 1, 0}) || !slices.Equal(b.ranks.Lead[:3], []float32{8, 0, 8}) {
			t.Errorf("nearest %v, leads %v", b.ranks.Nearest[:3], b.ranks.Lead[:3])
		}
	})
}

func TestDistancesStayExactFarFromTheOrigin(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		labels, distances := NewFinder(
			rowsOf([]float32{1e7, 0}, []float32{1e7 + 3, 0}),
		).Assign(
			rowsOf([]float32{1e7 + 2, 0.5}),
		)
		if labels[0] != 1 || distances[0] != 1.25 {
			t.Errorf("got point %d at %v", labels[0], distances[0])
		}
	})
}

func TestEqualSparseRowsAreAtNoDistance(t *testing.T) {
	x, _ := viewers(200, 500, 3, seeded(1))
	for form, points := range bothForms(x) {
		if _, distances := NewFinder(points).Assign(x); slices.Max(distances) != 0 {
			t.Errorf("%s points: %v", form, slices.Max(distances))
		}
	}
}

func TestDistancesNeverAllocates(t *testing.T) {
	dst := make([]float32, 21)
	for _, points := range bothForms(scatter(21, 9, 0.5, seeded(1))) {
		for _, x := range bothForms(scatter(1, 9, 0.5, seeded(2))) {
			f := NewFinder(points)
			if n := testing.AllocsPerRun(10, func() { f.Distances(dst, x.Row(0)) }); n > 0 {
				t.Errorf("%v allocations", n)
			}
		}
	}
}

func TestMeansSkipNoiseAndEmptyClusters(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		rows := rowsOf([]float32{1, 0, 3, 4, 5}, []float32{math.MaxFloat32, 0, 0, 0, 0}, []float32{3, 2, 0, 4, 7})
		for form, x := range bothForms(rows) {
			means, sizes := Means(x, []int32{1, Noise, 1}, 2)
			if !slices.Equal(means.Values, []float32{0, 0, 0, 0, 0, 2, 1, 1.5, 4, 6}) || !slices.Equal(sizes, []int{0, 2}) {
				t.Errorf("%s: means %v, sizes %v", form, means.Values, sizes)
			}
		}
	})
}

func BenchmarkDistances(b *testing.B) {
	f := NewFinder(scatter(10, 16, 1, seeded(1)))
	x := scatter(1024, 16, 1, seeded(2))
	dst := make([]float32, 10)
	for i := 0; b.Loop(); i++ {
		f.Distances(dst, x.Row(i%1024))
	}
}
