package describe_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"shoal/stages/assign"
	"shoal/stages/describe"
)

// expected is what bench/reference/expected.py works out with scikit-learn, SciPy and pandas.
type expected struct {
	Report      any
	Rows        map[string]any
	Relevance   any
	Predictions []map[string]any
}

// tolerance is relative, or absolute below 1. Prepared rows are float32, which sets the default.
func tolerance(path string) float64 {
	switch {
	case strings.Contains(path, "relevance"): // Shoal's trees cut between 256 bins
		return 0.05
	case strings.Contains(path, "quantile"): // the scale interpolates between 65 knots
		return 0.01
	}
	return 1e-5
}

// agree checks every value in want against got, which may have further keys, and counts them.
func agree(t *testing.T, path string, got, want any) (values int) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			values += agree(t, path+"."+key, object[key], value)
		}
		return values
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			t.Errorf("%s has %d elements, want %d", path, len(list), len(want))
			return 0
		}
		for i := range want {
			values += agree(t, fmt.Sprintf("%s[%d]", path, i), list[i], want[i])
		}
		return values
	case float64:
		if x, ok := got.(float64); ok && math.Abs(x-want) <= tolerance(path)*max(1, math.Abs(want)) {
			return 1
		}
	}
	if got != want {
		t.Errorf("%s is %v, want %v", path, got, want)
	}
	return 1
}

func generic(t *testing.T, value any) (out any) {
	t.Helper()
	if err := json.Unmarshal(must(json.Marshal(value)), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

// reference fits the reference spec, but puts the users in the segments that the calculation assumes.
func reference(t *testing.T) describe.Input {
	t.Helper()
	records := referenceUsers(t)
	in := fitted(must(os.ReadFile("testdata/reference.yaml")), records)
	place := func(slot string, segment func(record) int) {
		for i, r := range records {
			in.Segments[i][slices.Index(in.Slots, slot)] = assign.ID(segment(r))
		}
		recount(&in)
	}
	place("value", func(r record) int { return r.Previous })
	earlier := in
	earlier.Users = in.Users[20:]
	earlier.Segments = in.Segments[20:]
	_, in.Previous = describe.Describe(earlier)

	for _, slot := range []string{"value", "kaiser", "variance"} {
		place(slot, func(r record) int { return r.Segments["value"] })
	}
	place("taste", func(r record) int { return r.Segments["taste"] })
	return in
}

func TestStatisticsEqualAnIndependentCalculation(t *testing.T) {
	in := reference(t)
	want := readJSON[expected](t, "testdata/expected.json")
	r := reportOf(in)
	byName := map[string]*describe.Segmentation{}
	for _, s := range r.Segmentations {
		byName[s.Name] = s
	}
	values := agree(
		t,
		"report",
		generic(t, map[string]any{"segmentations": byName, "crosses": r.Crosses, "offers": r.Offers}),
		want.Report,
	)

	for scale, rows := range want.Rows {
		prepared := must(in.Set.Prepare(in.Schema, scale, in.Users[:25]))[0].Rows
		values += agree(t, "rows."+scale, generic(t, slices.Collect(slices.Chunk(prepared.Values, prepared.Cols))), rows)
	}

	viewed, _ := in.Schema.Find("viewed")
	for ad, shows := range want.Predictions {
		for show, estimates := range shows {
			prediction, _ := in.Set.Model("shows").Parts[0].Affinity.Predict(in.Users[ad].Vectors[viewed.Index], show)
			values += agree(t, fmt.Sprintf("prediction of ad %d on %s", ad, show), generic(t, prediction), estimates)
		}
	}
	t.Logf("%d values compared", values)
	if values < 5000 {
		t.Error("expected.json has lost values")
	}
}

func TestRelevanceEqualsScikitLearns(t *testing.T) {
	records := crowd(8000, func(i int, _ *rand.Rand) map[string]float64 {
		wave := func(prime float64) float64 { return math.Sin(float64(i*i) * math.Sqrt(prime)) }
		a, b := wave(2), wave(3)
		return map[string]float64{
			"spend":   a,
			"orders":  b,
			"recency": a + b + wave(5)/4,
			"lead":    a*b + wave(7)/4,
			"noise":   wave(11),
		}
	})
	r := reportOf(fitted(withFeatures("  s: {features: [spend, orders, recency, lead, noise], k: 2}"), records))
	got := r.Segmentations[0].Groups[0].Relations.Relevance
	t.Log(got)
	if agree(t, "relevance", generic(t, got), readJSON[expected](t, "testdata/expected.json").Relevance) != len(got) {
		t.Error("expected.json has lost values")
	}
}
