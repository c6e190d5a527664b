package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"shoal/internal/num/matrix"
)

// checkDensity verifies that live assignment gives the fit's own labels.
func checkDensity(t rapid.TB, x *matrix.Matrix, d *Density) {
	t.Helper()
	live := slices.Repeat([]int32{Noise}, x.Rows)
	if d.Cores.Rows > 0 {
		f := NewFinder(d.Cores)
		distances := make([]float32, d.Cores.Rows)
		for i := range live {
			if core := f.Distances(distances, x.Row(i)); distances[core] <= float32(d.Epsilon*d.Epsilon) {
				live[i] = d.CoreLabels[core]
			}
		}
	}
	if !slices.Equal(live, d.Labels) || !slices.Equal(d.Sizes, countLabels(live)) || !(d.Epsilon >= 0) ||
		d.Cores.Rows > maxCores {
		t.Fatalf("ε %v, %d cores and sizes %v do not give the labels", d.Epsilon, d.Cores.Rows, d.Sizes)
	}
}

// moons draws two interlocking half circles, and 4% of uniform noise around them.
func moons(rows int, rng *rand.Rand) (x *matrix.Matrix, planted []int32) {
	x = matrix.NewDense(0, 2)
	for i := range rows {
		sin, cos := math.Sincos(math.Pi * rng.Float64())
		moon := float64(i % 2)
		px := moon + (1-2*moon)*cos + 0.05*rng.NormFloat64()
		py := moon/2 + (1-2*moon)*sin + 0.05*rng.NormFloat64()
		label := int32(moon)
		if i%25 == 0 {
			px = 6*rng.Float64() - 2.5
			py = 6*rng.Float64() - 2.5
			label = Noise
		}
		x.Append(matrix.Row{Value: []float32{float32(px), float32(py)}})
		planted = append(planted, label)
	}
	return x, planted
}

func TestDBSCANMatchesScikitLearn(t *testing.T) {
	x := matrix.NewDense(0, 2)
	for i := range 400 {
		x.Append(matrix.Row{Value: []float32{float32((i*i*7 + 3*i) % 101), float32((i*i*i + 11*i) % 103)}})
	}
	// The number of core points in each cluster, and of noise rows, from scikit-learn 1.9.1.
	want := []int{1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 12, 13, 14, 14, 19, 28, 38}
	wantNoise := 84
	d := DBSCAN(x, DensityOptions{Eps: 5.5, MinPoints: 5})
	checkDensity(t, x, d)
	noise := x.Rows
	for _, size := range d.Sizes {
		noise -= size
	}
	if cores := slices.Sorted(slices.Values(countLabels(d.CoreLabels))); !slices.Equal(cores, want) || noise != wantNoise {
		t.Errorf("cores %v, %d noise rows", cores, noise)
	}
}

func TestAutomaticEpsilonFindsPlantedClusters(t *testing.T) {
	check := func(name string, k int, least float64) func(*matrix.Matrix, []int32) {
		return func(x *matrix.Matrix, planted []int32) {
			d := DBSCAN(x, DensityOptions{})
			checkDensity(t, x, d)
			if index := AdjustedRand(d.Labels, planted); len(d.Sizes) != k || index < least {
				t.Errorf("%s: ε %.3g gives sizes %v, adjusted Rand index %.3f", name, d.Epsilon, d.Sizes, index)
			}
		}
	}
	check("few rows", 2, 0.9)(moons(400, seeded(1)))
	check("more rows than are measured", 2, 0.95)(moons(densityRows+2000, seeded(1)))
	check("separate", 5, 0.85)(mixture(2000, 8, 5, 8, false, seeded(1)))
	check("touching", 4, 0.6)(mixture(3000, 2, 4, 5, false, seeded(1)))
	check("cosine", 4, 0.6)(viewers(2000, 1700, 4, seeded(1)))
}

func TestAutomaticEpsilonLeavesOneGroupWhole(t *testing.T) {
	for seed := range uint64(3) {
		d := DBSCAN(scatter(1500, 2+int(seed), 1, seeded(seed)), DensityOptions{})
		if len(d.Sizes) != 1 || d.Sizes[0] < 1400 {
			t.Errorf("sizes %v", d.Sizes)
		}
	}
}

func TestThinnedCoresReachEveryClusteredRow(t *testing.T) {
	x := scatter(3500, 4, 1, seeded(1))
	d := DBSCAN(x, DensityOptions{Eps: 0.8, MinPoints: 6})
	cores, _ := newReachTree(x, 6).cut(0.64, 1)
	_, gaps := NewFinder(x.Select(cores)).Assign(x)
	for i, gap := range gaps {
		if (gap > 0.64) != (d.Labels[i] == Noise) {
			t.Fatalf("row %d is %v from a core, with label %d", i, gap, d.Labels[i])
		}
	}
	if d.Cores.Rows >= len(cores) {
		t.Errorf("kept %d of %d cores", d.Cores.Rows, len(cores))
	}
}

// shoppers draws four habits as z-scores of a count of orders and of a mean amount, with or without logarithms.
func shoppers(rows int, counts [2]float64, logs bool, rng *rand.Rand) (x *matrix.Matrix, planted []int32) {
	x = matrix.NewDense(0, 2)
	for i := range rows {
		count := 1 + distuv.Poisson{Lambda: counts[i%2], Src: rng}.Rand()
		amount := []float64{15, 200}[i/2%2] * (1 + 0.3*rng.NormFloat64()/math.Sqrt(1+count))
		if logs {
			count, amount = math.Log1p(count), math.Log1p(amount)
		}
		x.Append(matrix.Row{Value: []float32{float32(count), float32(amount)}})
		planted = append(planted, int32(i%4))
	}
	return standardise(x), planted
}

func TestACountMakesNoClusterForEachOfItsValues(t *testing.T) {
	for _, counts := range [][2]float64{{1, 20}, {4, 30}, {3, 60}} {
		for _, logs := range []bool{false, true} {
			for _, rows := range []int{600, 3000} {
				x, planted := shoppers(rows, counts, logs, seeded(1))
				d := DBSCAN(x, DensityOptions{})
				checkDensity(t, x, d)
				if index := AdjustedRand(d.Labels, planted); len(d.Sizes) != 4 || index < 0.85 {
					t.Errorf("%d rows, counts %v, logs %v: sizes %v, adjusted Rand %.2f", rows, counts, logs, d.Sizes, index)
				}
			}
		}
	}
}

func TestAChosenEpsGivesTheSameFitWhenGivenBack(t *testing.T) {
	tastes, _ := viewers(800, 1700, 4, seeded(1))
	counts, _ := shoppers(800, [2]float64{4, 30}, false, seeded(1))
	for _, x := range []*matrix.Matrix{tastes, counts} {
		chosen := DBSCAN(x, DensityOptions{Cosine: x.Sparse()})
		printed, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", EpsOf(chosen.Epsilon, x.Sparse())), 64)
		given := DBSCAN(x, DensityOptions{Eps: printed, Cosine: x.Sparse()})
		if len(chosen.Sizes) < 2 || !slices.Equal(given.Labels, chosen.Labels) {
			t.Errorf("eps %v gives sizes %v, not %v", printed, given.Sizes, chosen.Sizes)
		}
	}
}
