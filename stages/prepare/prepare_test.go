package prepare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"shoal/internal/num/matrix"
	"shoal/internal/spec"
	"shoal/stages/feature"
)

// table makes a user of each row of the columns, which are named a, b and so on.
func table(columns ...[]float64) (schema feature.Schema, users []feature.User) {
	users = make([]feature.User, len(columns[0]))
	for j, column := range columns {
		schema = append(schema, feature.Column{Name: string(rune('a' + j)), Index: j})
		for i, x := range column {
			users[i].Numbers = append(users[i].Numbers, x)
		}
	}
	return schema, users
}

func prepared(t *testing.T, schema feature.Schema, users []feature.User, o Options) (*Space, *matrix.Matrix) {
	t.Helper()
	space := Fit(schema, users, o, nil)
	if err := space.Check(); err != nil {
		t.Fatal(err)
	}
	x, _ := space.encoder(schema).Matrix(users, nil)
	return space, x
}

func cells(t *testing.T, values []float64, o Options) []float64 {
	t.Helper()
	schema, users := table(values)
	_, x := prepared(t, schema, users, o)
	out := make([]float64, len(x.Values))
	for i, cell := range x.Values {
		out[i] = float64(cell)
	}
	return out
}

func TestScales(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		Options
		values, want []float64
	}{
		{Options{Scale: spec.ScaleMinMax}, []float64{2, 4, nan, 10}, []float64{0, 0.25, 0.25, 1}},
		{Options{Scale: spec.ScaleZScore}, []float64{2, 4, 4, 4, 5, 5, 7, 9}, []float64{-1.5, -0.5, -0.5, -0.5, 0, 0, 1, 2}},
		{Options{Scale: spec.ScaleRobust}, []float64{-2, 0, 1, 4, 21}, []float64{-0.75, -0.25, 0, 0.75, 5}},
		{Options{Scale: spec.ScaleQuantile}, []float64{0, 0, 3, 90, 1e6}, []float64{0.125, 0.125, 0.5, 0.75, 1}},
		{Options{Scale: spec.ScaleBins, Bins: 2}, []float64{0, 0, 0, 1e-9, 2, 3, 4}, []float64{0, 0, 0, 0.5, 0.5, 1, 1}},
		{Options{Scale: spec.ScaleBins, Bins: 2}, []float64{-2, -1, 0, 1, 2}, []float64{0, 0, 0.5, 1, 1}},
		{Options{Scale: spec.ScaleNone}, []float64{1.7e12, 1.7e12 + 1, 1.7e12 + 3}, []float64{-1, 0, 2}},
		{
			Options{Scale: spec.ScaleMinMax, Clip: spec.ClipIQR},
			[]float64{0, 1, 2, 3, 100}, []float64{0, 1. / 6, 2. / 6, 3. / 6, 1},
		},
	} {
		if got := cells(t, c.values, c.Options); !floats.EqualApprox(got, c.want, 1e-6) {
			t.Errorf("%+v of %v: got %v, want %v", c.Options, c.values, got, c.want)
		}
	}
}

func TestClippingSparesAFeatureWithEqualQuartiles(t *testing.T) {
	ones := func(n int, rest ...float64) []float64 { return append(slices.Repeat([]float64{1}, n), rest...) }
	for want, values := range map[string][]float64{
		"&{1 3 0.009900990099009901 false}": ones(90, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 50),
		"<nil>":                             ones(200, 50),
	} {
		schema, users := table(values)
		space, _ := prepared(t, schema, users, Options{Clip: spec.ClipIQR, Scale: spec.ScaleMinMax})
		if got := fmt.Sprint(space.Fields[0].Scales[0].Clip); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAutoTakesALogOfLongTailsInAnyUnit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var bell, bytes []float64
	for range 2000 {
		bell = append(bell, 50+random.NormFloat64())
		bytes = append(bytes, math.Exp(15+2*random.NormFloat64()))
	}
	auto := Options{Scale: spec.ScaleAuto}
	if !slices.Equal(cells(t, bell, auto), cells(t, bell, Options{Scale: spec.ScaleZScore})) {
		t.Error("a bell curve was not simply z-scored")
	}
	got := cells(t, bytes, auto)
	mean, deviation := stat.PopMeanStdDev(got, nil)
	if math.Abs(mean) > 1e-6 || math.Abs(deviation-1) > 1e-6 || stat.Skew(got, nil) > 1 {
		t.Errorf("mean %v, deviation %v, skew %v", mean, deviation, stat.Skew(got, nil))
	}
	floats.Scale(1e-9, bytes)
	if !floats.EqualApprox(cells(t, bytes, auto), got, 1e-5) {
		t.Error("gigabytes differ from bytes")
	}
}

func TestLeavingOut(t *testing.T) {
	nan := math.NaN()
	schema, users := table(
		[]float64{1, 2, nan, nan},
		[]float64{1, nan, nan, nan},
		[]float64{0, 0, 0, 5},
		[]float64{3, 3, 3, nan},
	)
	space, _ := prepared(t, schema, users, Options{MinUsage: 0.3})
	want := "[{b missing for 75% of the users} {c used by 25.0% of the users, under min_usage} " +
		"{d the same for every user}]"
	if got := fmt.Sprint(space.LeftOut); got != want || space.Fields[0].Missing != 0.5 {
		t.Errorf("got %s", got)
	}
}

// Columns a and b correlate by 0.8 and c with neither, so the eigenvalues are 1.8, 1 and 0.2.
func TestPCA(t *testing.T) {
	schema, users := table([]float64{5, 5, -5, -5}, []float64{140, 20, -20, -140}, []float64{1, -1, -1, 1})
	for keep, want := range map[spec.PCA][]float64{spec.AutoPCA: {0.9, 0.9, 1}, 0.6: {0.9, 0.9, 0}, 0.95: {1, 1, 1}} {
		space, x := prepared(t, schema, users, Options{Scale: spec.ScaleNone, PCA: keep})
		p := space.PCA
		if !floats.EqualApprox(p.Eigenvalues, []float64{1.8, 1, 0.2}, 1e-9) ||
			!floats.EqualApprox(p.Communalities, want, 1e-9) ||
			!floats.EqualApprox(p.Loadings[0], []float64{math.Sqrt(0.9), math.Sqrt(0.9), 0}, 1e-9) {
			t.Errorf("keeping %v: %+v", keep, p)
		}
		if restored := p.Restore(x.Row(0).Value); keep == 0.95 && math.Abs(float64(restored[1])-140) > 1e-3 {
			t.Errorf("restored %v", restored)
		}
	}
}

var mixed = feature.Schema{{Name: "n"}, {Name: "v", Kind: feature.Vector}, {Name: "t", Kind: feature.Text}}

func mixedUsers(count, keys int) []feature.User {
	random := rand.New(rand.NewPCG(1, 1))
	users := make([]feature.User, count)
	for i := range users {
		var vector []feature.Entry
		for key := i % 7; key < keys; key += 1 + random.IntN(keys/4) {
			vector = append(vector, feature.Entry{Key: fmt.Sprintf("k%05d", key), Value: math.Exp(2 * random.NormFloat64())})
		}
		users[i].Values = feature.Values{
			Numbers: []float64{random.Float64()},
			Texts:   []string{[]string{"web", "shop", ""}[i%3]},
			Vectors: [][]feature.Entry{vector},
		}
	}
	return users
}

func TestEveryCellIsItsOriginalScaled(t *testing.T) {
	for _, keys := range []int{20, 2000} {
		for _, scale := range spec.Scales {
			users := mixedUsers(60, keys)
			space, x := prepared(t, mixed, users, Options{Scale: scale, Bins: 3, Clip: spec.ClipIQR})
			if x.Sparse() != (keys == 2000) {
				t.Fatalf("%d keys: sparse is %v", keys, x.Sparse())
			}
			encoder := space.encoder(mixed)
			row := make([]float32, x.Cols)
			column := 0
			x.Row(4).CopyTo(row)
			for _, f := range space.Fields {
				for i := range f.Width() {
					if want := f.Scale(i).Apply(encoder.Original(&users[4].Values, column)); row[column] != want {
						t.Fatalf("%s, %s: got %v, want %v", scale, f.ColumnName(i), row[column], want)
					}
					column++
				}
			}
		}
	}
}

func TestAVectorWeighsAsMuchAsANumber(t *testing.T) {
	_, x := prepared(t, mixed[1:2], mixedUsers(500, 20), Options{Scale: spec.ScaleAuto})
	variance := 0.0
	column := make([]float64, x.Rows)
	for j := range x.Cols {
		for i := range column {
			column[i] = float64(x.Row(i).Value[j])
		}
		variance += stat.PopVariance(column, nil)
	}
	if math.Abs(variance-1) > 1e-4 {
		t.Errorf("its variance is %v", variance)
	}
}

func TestRawRowsAreBoundedAndInOriginalUnits(t *testing.T) {
	users := mixedUsers(300, 2000)
	users[0].Numbers[0] = math.NaN()
	space, x := prepared(t, mixed, users, Options{Raw: true})
	names := space.Columns()
	if x.Cols != 1+MaxTableKeys+2 || space.Fields[1].KeysLeftOut == 0 || !strings.HasPrefix(names[1], "v[k") ||
		names[x.Cols-1] != "t=web" {
		t.Fatalf("%d columns: %q", x.Cols, names)
	}
	row := x.Row(0).Value
	if !math.IsNaN(float64(row[0])) || row[1] != float32(users[0].Vectors[0][0].Value) || row[x.Cols-1] != 1 {
		t.Errorf("got %v", row)
	}
}
