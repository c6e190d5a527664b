package cluster

import (
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

func labelsBy(n int, label func(i int) int) []int32 {
	labels := make([]int32, n)
	for i := range labels {
		labels[i] = int32(label(i))
	}
	return labels
}

// formulaRows returns rows that any language can rebuild, in four imperfect clusters and one of a single row.
// The expected values below are scikit-learn 1.9.1's for them.
func formulaRows() (*matrix.Matrix, []int32) {
	x := matrix.NewDense(600, 40)
	for at := range x.Values {
		i, j := at/40, at%40
		if own := i%4 == j%4; (i+j)%3 != 0 && (own || (i*7+j)%11 == 0) {
			x.Values[at] = float32((i*i*(j+3)+7*i+j)%23) / 4
			if own {
				x.Values[at] += 5
			}
		}
	}
	labels := labelsBy(600, func(i int) int {
		if i%10 == 0 {
			return i / 10 % 3
		}
		return i % 4
	})
	labels[599] = 4
	return x, labels
}

func TestMeasuresMatchScikitLearn(t *testing.T) {
	eachKernel(t, func(t *testing.T) {
		rows, labels := formulaRows()
		// Neither rows in no cluster nor unused labels may count.
		rows.Append(matrix.Row{Value: slices.Repeat([]float32{70}, 40)})
		labels = labelsBy(601, func(i int) int { return 2 * int(append(labels, Noise)[i]) })
		for form, x := range bothForms(rows) {
			if got := Silhouette(x, labels); !near(got, 0.2060408982702621, 1e-6) {
				t.Errorf("%s: silhouette %v", form, got)
			}
			if got := DaviesBouldin(x, labels); !near(got, 1.3159769422830911, 1e-6) {
				t.Errorf("%s: Davies-Bouldin %v", form, got)
			}
		}
	})
}

func TestSilhouetteOfVerySparseRows(t *testing.T) {
	x, planted := viewers(700, 900, 3, seeded(1))
	want := Silhouette(bothForms(x)["dense"], planted)
	if got := Silhouette(x, planted); !near(got/want, 1, 1e-4) {
		t.Errorf("got %v, but %v when dense", got, want)
	}
}

func TestSampledSilhouetteIsCloseAndSeeded(t *testing.T) {
	x, planted := mixture(2500, 4, 4, 4, false, seeded(1))
	exact := Silhouette(x, planted)
	sampled := SampledSilhouette(x, planted, 600, 1)
	if !near(sampled, exact, 0.03) || sampled == SampledSilhouette(x, planted, 600, 2) ||
		SampledSilhouette(x, planted, 9999, 1) != exact {
		t.Errorf("sampled %v, exact %v", sampled, exact)
	}
}

func TestMeasuresAreZeroWithoutTwoClusters(t *testing.T) {
	x := rowsOf([]float32{1}, []float32{2}, []float32{4})
	for _, labels := range [][]int32{{0, 0, 0}, {Noise, 1, 1}, {Noise, Noise, Noise}} {
		if s, d := Silhouette(x, labels), DaviesBouldin(x, labels); s != 0 || d != 0 {
			t.Errorf("%v: silhouette %v, Davies-Bouldin %v", labels, s, d)
		}
	}
}

func TestAdjustedRandMatchesScikitLearn(t *testing.T) {
	_, labels := formulaRows()
	for want, other := range map[float64][]int32{
		0.8326983104422593:    labelsBy(600, func(i int) int { return i % 4 }),
		-0.006187298135533957: labelsBy(600, func(i int) int { return i/100 - 1 }),
		-0.006539980080281771: labelsBy(600, func(i int) int { return i % 7 * 256 }),
		1:                     labelsBy(600, func(i int) int { return 9 - int(labels[i]) }),
		0:                     make([]int32, 600),
	} {
		if got := AdjustedRand(labels, other); !near(got, want, 1e-12) || got != AdjustedRand(other, labels) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if got := AdjustedRand(nil, nil); got != 1 {
		t.Errorf("no rows gave %v", got)
	}
}

func TestMatchGivesUpTheLargestOverlapForABetterTotal(t *testing.T) {
	got := Match([]int32{0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 2, Noise}, []int32{0, 0, 0, 0, 1, 1, 1, 0, 0, 0, Noise, 2}, 3, 4)
	want := Matching{
		Overlap: [][]int{{4, 3, 0, 0}, {3, 0, 0, 0}, {0, 0, 0, 0}},
		NewOf:   []int{1, 0, Unmatched}, OldOf: []int{1, 0, Unmatched, Unmatched},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestMatchKeepsAsManyRowsAsAnyPairing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		oldK := rapid.IntRange(1, 6).Draw(t, "old")
		newK := rapid.IntRange(1, 6).Draw(t, "new")
		labels := func(k int) []int32 { return rapid.SliceOfN(rapid.Int32Range(0, int32(k-1)), 50, 50).Draw(t, "labels") }
		m := Match(labels(oldK), labels(newK), oldK, newK)
		var most func(o, taken int) int
		most = func(o, taken int) int {
			if o == oldK {
				return 0
			}
			best := most(o+1, taken)
			for n, shared := range m.Overlap[o] {
				if taken&(1<<n) == 0 {
					best = max(best, shared+most(o+1, taken|1<<n))
				}
			}
			return best
		}
		kept := 0
		for o, n := range m.NewOf {
			if n != Unmatched && m.OldOf[n] == o {
				kept += m.Overlap[o][n]
			}
		}
		if kept != most(0, 0) {
			t.Fatalf("kept %d of a possible %d", kept, most(0, 0))
		}
	})
}

func TestSampleIsUniformAndAscending(t *testing.T) {
	taken := make([]int, 70)
	for seed := range uint64(3000) {
		rows := num.Sample(70, 7, seed)
		if !slices.IsSorted(rows) || len(slices.Compact(rows)) != 7 {
			t.Fatalf("got %v", rows)
		}
		for _, row := range rows {
			taken[row]++
		}
	}
	if slices.Min(taken) < 240 || slices.Max(taken) > 360 {
		t.Errorf("rows were taken %v times, want about 300", taken)
	}
}
