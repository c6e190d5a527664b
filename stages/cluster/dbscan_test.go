package cluster

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"shoal/stages/matrix"
)

// checkDensity verifies that live assignment gives the fit's own labels.
func checkDensity(t rapid.TB, x *matrix.Matrix, d *Density) {
	t.Helper()
	live := slices.Repeat([]int32{Noise}, x.Rows)
	if d.Cores.Rows > 0 {
		f, distances := NewFinder(d.Cores), make([]float32, d.Cores.Rows)
		for i := range live {
			if core := f.Distances(distances, x.Row(i)); distances[core] <= float32(d.Epsilon*d.Epsilon) {
				live[i] = d.CoreLabels[core]
			}
		}
	}
	if !slices.Equal(live, d.Labels) || !slices.Equal(d.Sizes, countLabels(live)) || !(d.Epsilon >= 0) || d.Cores.Rows > maxCores {
		t.Fatalf("ε %v, %d cores and sizes %v do not give the labels", d.Epsilon, d.Cores.Rows, d.Sizes)
	}
}

// moons draws two interlocking half circles, and 4% of uniform noise around them.
func moons(rows int, rng *rand.Rand) (x *matrix.Matrix, planted []int32) {
	x = matrix.NewDense(0, 2)
	for i := range rows {
		sin, cos := math.Sincos(math.Pi * rng.Float64())
		moon := float64(i % 2)
		px, py, label := moon+(1-2*moon)*cos+0.05*rng.NormFloat64(), moon/2+(1-2*moon)*sin+0.05*rng.NormFloat64(), int32(moon)
		if i%25 == 0 {
			px, py, label = 6*rng.Float64()-2.5, 6*rng.Float64()-2.5, Noise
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
	want, wantNoise := []int{1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 4, 5, 6, 7, 12, 13, 14, 14, 19, 28, 38}, 84
	d := DBSCAN(x, DensityOptions{Epsilon: 5.5, MinPoints: 5})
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
		if d := DBSCAN(scatter(1500, 2+int(seed), 1, seeded(seed)), DensityOptions{}); len(d.Sizes) != 1 || d.Sizes[0] < 1400 {
			t.Errorf("sizes %v", d.Sizes)
		}
	}
}

func TestThinnedCoresReachEveryClusteredRow(t *testing.T) {
	x := scatter(3500, 4, 1, seeded(1))
	d := DBSCAN(x, DensityOptions{Epsilon: 0.8, MinPoints: 6})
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
