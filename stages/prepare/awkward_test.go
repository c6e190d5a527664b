package prepare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"shoal/internal/num"
	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/feature"
)

func Example() {
	schema, users := table([]float64{10, 20, 30})
	space := Fit(schema, users, Options{Scale: spec.ScaleMinMax}, nil)
	encoder, _ := space.Bind(schema)
	row, _ := encoder.Row(&feature.Values{Numbers: []float64{25}})
	fmt.Println(row.Value)
	// Output: [0.75]
}

func draws(n int, draw func(*rand.Rand) float64) []float64 {
	rng := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, n)
	for i := range values {
		values[i] = draw(rng)
	}
	return values
}

func TestAWildValueLeavesEveryOtherCellAlone(t *testing.T) {
	shapes := map[string]func(*rand.Rand) float64{
		"bell":      func(r *rand.Rand) float64 { return 50 + 5*r.NormFloat64() },
		"long tail": func(r *rand.Rand) float64 { return math.Exp(3 + r.NormFloat64()) },
		"rare":      func(r *rand.Rand) float64 { return num.Indicator(r.IntN(50) == 0) * (10 + r.Float64()) },
	}
	for name, shape := range shapes {
		values := draws(3000, shape)
		for _, scale := range []string{spec.ScaleAuto, spec.ScaleZScore, spec.ScaleMinMax} {
			want := cells(t, values, Options{Scale: scale})
			for _, wild := range []float64{-2147483648, 2147483647, 1e300} {
				got := cells(t, append(slices.Clone(values), wild), Options{Scale: scale})
				if !floats.EqualApprox(got[:len(want)], want, 1e-5) {
					t.Errorf("%s, scale %s: %v changed the other cells", name, scale, wild)
				}
			}
		}
	}
}

func TestBigSpendersAreNotWild(t *testing.T) {
	schema, users := table(draws(20_000, func(r *rand.Rand) float64 { return math.Exp(2 * r.NormFloat64()) }))
	space, _ := prepared(t, schema, users, Options{Scale: spec.ScaleAuto})
	if clip := space.Fields[0].Scales[0].Clip; clip.Share != 0 {
		t.Errorf("got %+v", clip)
	}
}

func TestAFeatureThatOneUserDiffersInIsLeftOut(t *testing.T) {
	schema, users := table(append(slices.Repeat([]float64{1}, 200), 1e300))
	got := fmt.Sprint(Fit(schema, users, Options{Scale: spec.ScaleAuto}, nil).LeftOut)
	if got != "[{a the same for every user but one}]" {
		t.Errorf("got %s", got)
	}
}

func TestAMissingAgeIsLongAgo(t *testing.T) {
	nan := math.NaN()
	for window, want := range map[float64][]float64{30: {0, 0.1, 1, 1, 1}, 0: {0, 0.5, 1, 1, 1}} {
		o := Options{Scale: spec.ScaleMinMax, LongAgo: map[string]float64{"a": window}}
		if got := cells(t, []float64{0, 3, nan, nan, nan}, o); !floats.EqualApprox(got, want, 1e-6) {
			t.Errorf("with a window of %v: got %v, want %v", window, got, want)
		}
	}
}

func TestGapsAreFilledFromSimilarUsersUnlessTheyAllHaveThem(t *testing.T) {
	var a, b []float64
	for i := range 300 {
		group := float64(i % 3)
		a = append(a, 10*group+float64(i)/300)
		b = append(b, 100*group)
		if group == 2 || i%10 == 0 {
			b[i] = math.NaN()
		}
	}
	schema, users := table(a, b)
	space, _ := prepared(t, schema, users, Options{Scale: spec.ScaleAuto})
	for i, user := range space.encoder(schema).Complete(users) {
		got := user.Numbers[1]
		if i%3 == 2 && !math.IsNaN(got) || i%3 < 2 && got != float64(100*(i%3)) {
			t.Fatalf("user %d got %v", i, got)
		}
	}
	if !math.IsNaN(users[0].Numbers[1]) {
		t.Error("the sample itself was changed")
	}
}

func TestDistancesSkipGaps(t *testing.T) {
	schema, users := table([]float64{0, 5, 10}, []float64{0, 0, 10})
	space, points := prepared(t, schema, users, Options{Scale: spec.ScaleMinMax})
	encoder := space.encoder(schema)
	user := &feature.Values{Numbers: []float64{9, math.NaN()}}
	row, _ := encoder.Row(user)
	distances := make([]float32, points.Rows)
	for i := range distances {
		distances[i] = float32(matrix.SquaredDistance(row, points.Row(i)))
	}
	if !encoder.HasGap(user) || encoder.SkipGaps(distances, user, points) != 2 || distances[2] > 0.011 {
		t.Errorf("got %v", distances)
	}
}
