package cluster

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

// checkResult verifies what every Result promises, from the definitions.
func checkResult(t rapid.TB, x *matrix.Matrix, r *Result) {
	t.Helper()
	cost := 0.0
	for i, own := range r.Labels {
		distance := matrix.SquaredDistance(x.Row(i), r.Centroids.Row(int(own)))
		for c := range r.Centroids.Rows {
			if other := matrix.SquaredDistance(x.Row(i), r.Centroids.Row(c)); other < distance && !near(other, distance, 1e-4) {
				t.Fatalf("row %d is in cluster %d but nearer to %d", i, own, c)
			}
		}
		cost += distance
	}
	if len(r.Labels) != x.Rows || !near(r.Cost, cost, 1e-4) {
		t.Fatalf("%d labels cost %v, want %d and %v", len(r.Labels), r.Cost, x.Rows, cost)
	}
	if !slices.Equal(r.Sizes, countLabels(r.Labels)) || len(r.Sizes) != r.Centroids.Rows || slices.Contains(r.Sizes, 0) {
		t.Fatalf("%d centroids have sizes %v", r.Centroids.Rows, r.Sizes)
	}
}

func TestFitIsAsGoodAsStartingFromTheTruth(t *testing.T) {
	dense, groups := mixture(20000, 6, 12, 4, false, seeded(1))
	sparse, genres := viewers(4500, 700, 6, seeded(1))
	for name, c := range map[string]struct {
		x         *matrix.Matrix
		planted   []int32
		spherical bool
	}{"dense": {dense, groups, false}, "sparse": {sparse, genres, false}, "spherical": {sparse, genres, true}} {
		t.Run(name, func(t *testing.T) {
			k := len(countLabels(c.planted))
			truth, _ := Means(c.x, c.planted, k)
			want := Refine(c.x, truth, c.spherical).Cost
			for quick, allowance := range map[bool]float64{false: 1.0001, true: 1.01} {
				r := Fit(c.x, k, Options{Spherical: c.spherical, Quick: quick})
				if index := AdjustedRand(r.Labels, c.planted); r.Cost > want*allowance || index < 0.85 {
					t.Errorf("quick %v: cost %v against %v, adjusted Rand index %.3f", quick, r.Cost, want, index)
				}
			}
		})
	}
}

func TestSphericalCentroidsAreUnitMeans(t *testing.T) {
	rows, _ := viewers(400, 300, 3, seeded(1))
	for form, x := range bothForms(rows) {
		r := Fit(x, 3, Options{Spherical: true})
		checkResult(t, x, r)
		means, _ := Means(x, r.Labels, 3)
		means.Normalize()
		for c := range 3 {
			if gap := matrix.SquaredDistance(means.Row(c), r.Centroids.Row(c)); !(gap < 1e-6) {
				t.Errorf("%s: centroid %d is %v from its unit mean", form, c, gap)
			}
		}
	}
}

func TestFitGivesACentroidToAFewDistantRows(t *testing.T) {
	x, _ := mixture(60000, 3, 3, 8, false, seeded(1))
	for range 3 {
		x.Append(matrix.Row{Value: []float32{900, 0, 0}})
	}
	if r := Fit(x, 4, Options{}); r.Sizes[r.Labels[x.Rows-1]] != 3 {
		t.Errorf("sizes %v", r.Sizes)
	}
}

func TestFitFindsRareRowsAmongDuplicates(t *testing.T) {
	rows := matrix.NewDense(30000, 2)
	rows.Values[2*777], rows.Values[2*29000+1] = 1, 1
	for form, x := range bothForms(rows) {
		for _, quick := range []bool{false, true} {
			if r := Fit(x, 5, Options{Quick: quick}); len(r.Sizes) != 3 || r.Cost != 0 {
				t.Errorf("%s, quick %v: sizes %v, cost %v", form, quick, r.Sizes, r.Cost)
			}
		}
	}
}

func TestFitTakesAHundredThousandColumns(t *testing.T) {
	x, planted := viewers(800, 100000, 3, seeded(1))
	if index := AdjustedRand(Fit(x, 3, Options{Spherical: true}).Labels, planted); index < 0.95 {
		t.Errorf("adjusted Rand index %.3f", index)
	}
}

// Rows on a small grid are full of duplicates, ties, constant columns and zeros.
func TestAwkwardRowsGiveValidModels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := matrix.NewDense(rapid.IntRange(0, 40).Draw(t, "rows"), rapid.IntRange(0, 4).Draw(t, "cols"))
		for i := range rows.Values {
			rows.Values[i] = float32(rapid.IntRange(-1, 2).Draw(t, "value"))
		}
		k := rapid.IntRange(1, 9).Draw(t, "k")
		o := Options{Seed: rapid.Uint64().Draw(t, "seed"), Quick: rapid.Bool().Draw(t, "quick")}
		distinct := map[[4]float32]bool{}
		for i := range rows.Rows {
			var key [4]float32
			copy(key[:], rows.Row(i).Value)
			distinct[key] = true
		}
		for _, x := range bothForms(rows) {
			r := Fit(x, k, o)
			checkResult(t, x, r)
			if len(r.Sizes) != min(k, len(distinct)) {
				t.Fatalf("%d clusters from %d distinct rows", len(r.Sizes), len(distinct))
			}
			checkChoice(t, ChooseK(x, 2, k, o), min(1, x.Rows), min(k, len(distinct)))
			checkDensity(t, x, DBSCAN(x, DensityOptions{MinPoints: k - 1, Seed: o.Seed}))
			x.Normalize()
			checkResult(t, x, Fit(x, k, Options{Spherical: true, Seed: o.Seed}))
		}
	})
}

func TestOverflowingRowsStillGetFiniteCentroids(t *testing.T) {
	rows := scatter(300, 3, 0.7, seeded(1))
	rows.Values[5], rows.Values[100] = math.MaxFloat32/4, -1e25
	for form, x := range bothForms(rows) {
		r := Fit(x, 4, Options{})
		norm := (matrix.Row{Value: r.Centroids.Values}).SquaredNorm()
		if len(r.Labels) != x.Rows || math.IsNaN(norm) || math.IsInf(norm, 0) {
			t.Errorf("%s: centroids %v", form, r.Centroids.Values)
		}
	}
}

func TestRefineKeepsTheOrderAndDropsTheUnused(t *testing.T) {
	start := rowsOf([]float32{9}, []float32{100}, []float32{2})
	r := Refine(rowsOf([]float32{0}, []float32{1}, []float32{10}, []float32{12}), start, false)
	if !slices.Equal(r.Centroids.Values, []float32{11, 0.5}) || !slices.Equal(start.Values, []float32{9, 100, 2}) {
		t.Errorf("moved %v to %v", start.Values, r.Centroids.Values)
	}
}

func TestThreadCountChangesNothing(t *testing.T) {
	dense, _ := mixture(20000, 8, 5, 3, true, seeded(1))
	sparse, _ := viewers(4200, 500, 4, seeded(1))
	everything := func(threads int) (results []any) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
		for _, x := range []*matrix.Matrix{dense, sparse} {
			o := Options{Seed: 5, Spherical: x.Sparse()}
			some := x.Select(num.Sequence[int](1200))
			r := Fit(x, 5, o)
			results = append(results, r, ChooseK(some, 2, 6, o), DBSCAN(some, DensityOptions{}),
				SampledSilhouette(x, r.Labels, 1200, 5), DaviesBouldin(x, r.Labels))
		}
		return results
	}
	if !reflect.DeepEqual(everything(1), everything(7)) {
		t.Error("1 and 7 threads disagree")
	}
}

func TestCoresetCostsWhatTheRowsCost(t *testing.T) {
	x, _ := mixture(40000, 4, 5, 5, true, seeded(1))
	p, rng := &problem{x: x}, seeded(2)
	p.rateRows(p.assign(p.uniform(500, rng).seed(5, rng)))
	coreset := p.coreset(8000, rng).coreset(2000, rng)
	centroids := p.seed(8, rng)
	if got, want := coreset.assign(centroids).Cost/2000, p.assign(centroids).Cost/40000; !near(got, want, 0.05) {
		t.Errorf("mean cost %v, want %v", got, want)
	}
}

func TestOnlineStepsAverageWithForgetting(t *testing.T) {
	for form, batch := range bothForms(rowsOf([]float32{3, 0}, []float32{5, 0})) {
		o := Online{Centroids: rowsOf([]float32{0, 0}, []float32{50, 50}), Weights: []float64{12, 8}}
		labels, distances := o.Step(batch, 0.5)
		if !slices.Equal(o.Centroids.Values, []float32{1, 0, 50, 50}) || !slices.Equal(o.Weights, []float64{8, 4}) {
			t.Errorf("%s: centroids %v, weights %v", form, o.Centroids.Values, o.Weights)
		}
		if !slices.Equal(labels, []int32{0, 0}) || !slices.Equal(distances, []float32{9, 25}) {
			t.Errorf("%s: labels %v, distances %v", form, labels, distances)
		}
	}
}

func TestOnlineSphericalStepsSettleOnTheUnitMean(t *testing.T) {
	o := Online{Centroids: rowsOf([]float32{1, 0}), Weights: []float64{10}, Spherical: true}
	for range 100 {
		o.Step(rowsOf([]float32{1, 0}, []float32{0, 1}), 0.8)
	}
	if c := o.Centroids.Values; !near(float64(c[0]), math.Sqrt(0.5), 1e-4) || !near(float64(c[1]), math.Sqrt(0.5), 1e-4) {
		t.Errorf("centroid %v", c)
	}
}
