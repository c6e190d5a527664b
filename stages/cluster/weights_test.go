package cluster

import (
	"cmp"
	"flag"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
)

var fitWeights = flag.Bool("weights", false, "fit the weights of Candidate.Evidence, and test the present ones")

// family draws rows and says how many groups they form, or 0 if they form none.
type family func(rng *rand.Rand) (x *matrix.Matrix, k int)

func someRows(rng *rand.Rand) int { return []int{300, 600, 1500, 3000}[rng.IntN(4)] }

func someK(rows int, rng *rand.Rand) int {
	k := []int{2, 2, 2, 3, 3, 3, 4, 5, 5, 6, 7, 8, 10, 12, 15}[rng.IntN(15)]
	return min(k, rows/60)
}

func standardise(x *matrix.Matrix) *matrix.Matrix {
	for j := range x.Cols {
		var m num.Moments
		for i := range x.Rows {
			m.Add(float64(x.Row(i).Value[j]))
		}
		z := num.ZScore(m)
		for i := range x.Rows {
			x.Row(i).Value[j] = float32(z.Apply(float64(x.Row(i).Value[j])))
		}
	}
	return x
}

func blobs(rng *rand.Rand) (*matrix.Matrix, int) {
	rows := someRows(rng)
	k := someK(rows, rng)
	x, _ := mixture(rows, 2+rng.IntN(9), k, 4+6*rng.Float64()*rng.Float64(), rng.IntN(3) == 0, rng)
	return x, k
}

// habits are groups as features show them: counts and amounts on a log scale, and sometimes a column of noise.
func habits(rng *rand.Rand) (*matrix.Matrix, int) {
	rows := someRows(rng)
	k := min(someK(rows, rng), 8)
	groups, _ := mixture(rows, 3+rng.IntN(4), k, 6+4*rng.Float64(), false, rng)
	noisy := rng.IntN(2) == 0
	x := matrix.NewDense(rows, groups.Cols+num.OneIf(noisy))
	for i := range rows {
		row := x.Row(i).Value
		copy(row, groups.Row(i).Value)
		row[0] = float32(math.Log1p(math.Round(math.Exp(2.5 + float64(row[0])/4))))
		if noisy {
			row[groups.Cols] = float32(math.Log1p(5 * rng.ExpFloat64()))
		}
	}
	return standardise(x), k
}

// diluted groups differ in only one or two columns. Z-scores give the others, which are noise, as much weight.
func diluted(rng *rand.Rand) (*matrix.Matrix, int) {
	for {
		rows, k := someRows(rng), 2+rng.IntN(4)
		groups, planted := mixture(rows, 1+rng.IntN(2), k, 6+5*rng.Float64(), false, rng)
		x := scatter(rows, groups.Cols+1+rng.IntN(3), 1, rng)
		for i := range rows {
			copy(x.Row(i).Value, groups.Row(i).Value)
		}
		// The right k is worth nothing where K-means would cut the noise instead.
		if AdjustedRand(Fit(standardise(x), k, Options{Quick: true}).Labels, planted) > 0.9 {
			return x, k
		}
	}
}

func tastes(rng *rand.Rand) (*matrix.Matrix, int) {
	k := someK(1500, rng)
	x, _ := viewers(1500, 1700, k, rng)
	return x, k
}

// continuum draws correlated features with no groups. Each is then bent as preparation can bend a real one:
// a long tail, a count, a pile at zero, clipping or bins.
func continuum(rng *rand.Rand) (*matrix.Matrix, int) {
	bends := []func(z float64) float64{
		func(z float64) float64 { return z },
		func(z float64) float64 { return math.Exp(z / 2) },
		func(z float64) float64 { return math.Log1p(math.Ceil(math.Exp(1.2 * z))) },
		func(z float64) float64 { return math.Log1p(math.Floor(math.Exp(1 + 2*z))) },
		func(z float64) float64 { return min(math.Exp(1.5*z), 6) },
		func(z float64) float64 { return math.Floor(3 * (1 + math.Erf(z/math.Sqrt2))) },
		func(z float64) float64 { return math.Erf(2 * z) },
	}
	rows, factors := someRows(rng), 1+rng.IntN(3)
	causes := scatter(rows, factors, 1, rng)
	x := matrix.NewDense(rows, 2+rng.IntN(7))
	for j := range x.Cols {
		bend := bends[rng.IntN(len(bends))]
		cause := rng.IntN(factors)
		own := 0.15 + 0.8*rng.Float64()
		for i := range rows {
			z := math.Sqrt(1-own*own)*float64(causes.Row(i).Value[cause]) + own*rng.NormFloat64()
			x.Row(i).Value[j] = float32(bend(z))
		}
	}
	return standardise(x), 0
}

// TestFitWeights prints new weights to paste into judge.go, and how often the present ones choose rightly on rows
// that no fit has seen:
//
//	go test ./stages/cluster -run FitWeights -v -weights
func TestFitWeights(t *testing.T) {
	if !*fitWeights {
		t.Skip("it takes a minute; give -weights")
	}
	var inputs []signals
	var truths []float64
	for _, f := range []struct {
		name string
		draw family
		sets int
	}{
		{"blobs", blobs, 200},
		{"habits", habits, 100},
		{"diluted", diluted, 120},
		{"tastes", tastes, 20},
		{"continuum", continuum, 300},
	} {
		right := 0
		for set := range f.sets {
			x, k := f.draw(seeded(uint64(set)))
			choice := ChooseK(x, 2, min(20, int(math.Sqrt(float64(x.Rows)))), Options{Spherical: x.Sparse()})
			if set%2 == 1 {
				right += num.OneIf(choice.K == cmp.Or(k, usualK))
				continue
			}
			for _, c := range choice.Curve {
				inputs = append(inputs, c.signals)
				truths = append(truths, num.Indicator(c.K == k))
			}
		}
		t.Logf("%s: right on %d of %d unseen sets", f.name, right, f.sets/2)
	}
	t.Logf("weights: %.1f", fitLogistic(t, inputs, truths))
}

func fitLogistic(t *testing.T, inputs []signals, truths []float64) []float64 {
	const ridge = 0.02
	loss := func(w []float64) float64 {
		sum := ridge * floats.Dot(w[1:], w[1:])
		for i := range inputs {
			logit := floats.Dot(w, inputs[i][:])
			sum += math.Log1p(math.Exp(logit)) - truths[i]*logit
		}
		return sum
	}
	gradient := func(dst, w []float64) { fd.Gradient(dst, loss, w, &fd.Settings{Formula: fd.Central}) }
	problem := optimize.Problem{Func: loss, Grad: gradient}
	result, err := optimize.Minimize(
		problem,
		make([]float64, len(weights)),
		&optimize.Settings{GradientThreshold: 1e-3},
		nil,
	)
	if err != nil {
		t.Fatal(err)
	}
	return result.X
}
