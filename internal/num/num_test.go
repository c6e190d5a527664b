package num

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func normals(n int) []float64 {
	rng := rand.New(rand.NewPCG(1, 2))
	values := make([]float64, n)
	for i := range values {
		values[i] = rng.NormFloat64()
	}
	return values
}

func ExampleQuantile() {
	fmt.Println(Quantile([]float64{10, 20, 30, 100}, 0.75))
	// Output: 47.5
}

func ExampleEqualFrequency() {
	orders := []float64{1, 1, 1, 1, 1, 1, 2, 3, 5, 9}
	edges := EqualFrequency(orders, 3)
	fmt.Println(edges, Bin(edges, 4))
	// Output: [2 5] 1
}

func TestMergedMomentsAgreeWithTwoPassesFarFromZero(t *testing.T) {
	values := normals(1000)
	floats.AddConst(1e9, values)
	m := MomentsOf(values[:300])
	m.Merge(MomentsOf(append([]float64{math.NaN()}, values[300:]...)))
	mean, deviation := stat.PopMeanStdDev(values, nil)
	if m.N != 1000 || math.Abs(m.Mean-mean) > 1e-5 || math.Abs(m.Deviation()-deviation) > 1e-6 {
		t.Errorf("got %+v, want mean %v and deviation %v", m, mean, deviation)
	}
}

func TestSortAgreesWithComparing(t *testing.T) {
	values := append(normals(3000), 0, math.Inf(1), math.Inf(-1), 5e-324, 7, 7)
	want := slices.Sorted(slices.Values(values))
	Sort(values)
	if !slices.Equal(values, want) {
		t.Error("the orders differ")
	}
}

func TestSignedLogIsAsFineAsAFloat32(t *testing.T) {
	for x := 1e-9; x < 1e200; x *= 1.37 {
		if math.Abs(SignedLog(x)-math.Log1p(x)) > 1e-7 || SignedLog(-x) != -SignedLog(x) {
			t.Fatalf("at %v got %v, want %v", x, SignedLog(x), math.Log1p(x))
		}
	}
}

func TestLeadingEigenAgreesWithTheFullDecomposition(t *testing.T) {
	const size = 80
	rows := mat.NewDense(size, 200, normals(size*200))
	rows.Apply(func(i, _ int, x float64) float64 { return x / float64(1+i) }, rows)
	var covariance mat.SymDense
	covariance.SymOuterK(1, rows)
	wantValues, wantVectors := Eigen(&covariance)
	values, vectors := LeadingEigen(size, 3, func(dst, v []float64) {
		mat.NewVecDense(size, dst).MulVec(&covariance, mat.NewVecDense(size, v))
	})
	if !floats.EqualApprox(values, wantValues[:3], 1e-8) {
		t.Errorf("eigenvalues %v, want %v", values, wantValues[:3])
	}
	for i, vector := range vectors {
		if !floats.EqualApprox(vector, wantVectors[i], 1e-6) {
			t.Errorf("eigenvector %d differs", i)
		}
	}
}

func TestParallelRangesVisitsEachTaskOnce(t *testing.T) {
	for _, n := range []int{0, 1, 512, 5000} {
		visits := make([]int, n)
		ParallelRanges(n, func(from, to int) {
			for i := from; i < to; i++ {
				visits[i]++
			}
		})
		if !slices.Equal(visits, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d tasks were not each visited once", n)
		}
	}
}

func BenchmarkSort(b *testing.B) {
	values := normals(100_000)
	for name, sort := range map[string]func([]float64){"radix": Sort, "slices": slices.Sort[[]float64]} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				sort(slices.Clone(values))
			}
		})
	}
}

func BenchmarkSignedLog(b *testing.B) {
	for name, log := range map[string]func(float64) float64{"table": SignedLog, "math": math.Log1p} {
		b.Run(name, func(b *testing.B) {
			for x := 0.0; b.Loop(); x++ {
				log(x)
			}
		})
	}
}

func TestInOrderDeliversInOrderUpToAFailure(t *testing.T) {
	failure := errors.New("the disk is full")
	for _, failAt := range []int{-1, 70} {
		var taken int
		var delivered []int
		err := InOrder(t.Context(), 4, func() (Worker, error) {
			var piece int
			take := func() error {
				piece = taken
				taken++
				if piece == 100 {
					return io.EOF
				}
				return nil
			}
			work := func() error {
				Sort(normals(piece % 7 * 300))
				return nil
			}
			deliver := func() error {
				if piece == failAt {
					return failure
				}
				delivered = append(delivered, piece)
				return nil
			}
			return Worker{Take: take, Work: work, Deliver: deliver}, nil
		})
		want, wantErr := Sequence[int](100), error(nil)
		if failAt >= 0 {
			want, wantErr = want[:failAt], failure
		}
		if !errors.Is(err, wantErr) || !slices.Equal(delivered, want) {
			t.Errorf("delivered %v with error %v", delivered, err)
		}
	}
}

func TestEqualFrequencySharesOutWhatTiesLeave(t *testing.T) {
	for want, values := range map[string][]float64{
		"[3 5]": {1, 2, 3, 4, 5, 6},
		"[2 4]": {1, 1, 1, 1, 1, 1, 2, 3, 4, 5},
		"[9]":   {1, 2, 9, 9, 9, 9, 9, 9, 9},
		"[]":    {4, 4, 4},
	} {
		if got := fmt.Sprint(EqualFrequency(values, 3)); got != want {
			t.Errorf("%v: got %s, want %s", values, got, want)
		}
	}
}
