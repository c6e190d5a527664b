package describe_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

// record is a user's features by name.
type record struct {
	ID      string
	Numbers map[string]float64
	Country string
	Vectors map[string]map[string]float64
	// Segments and Previous are those that the reference calculation assumes.
	Segments map[string]int
	Previous int
}

func (r record) user(schema feature.Schema) feature.User {
	u := feature.User{ID: r.ID, Values: feature.Values{Active: true}}
	for _, column := range schema {
		switch column.Kind {
		case feature.Number:
			x, ok := r.Numbers[column.Name]
			if !ok {
				x = math.NaN()
			}
			u.Numbers = append(u.Numbers, x)
		case feature.Text:
			u.Texts = append(u.Texts, r.Country)
		case feature.Vector:
			var entries []feature.Entry
			for _, key := range slices.Sorted(maps.Keys(r.Vectors[column.Name])) {
				entries = append(entries, feature.Entry{Key: key, Value: r.Vectors[column.Name][key]})
			}
			u.Vectors = append(u.Vectors, entries)
		}
	}
	return u
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readJSON[T any](t testing.TB, path string) (value T) {
	t.Helper()
	if err := json.Unmarshal(must(os.ReadFile(path)), &value); err != nil {
		t.Fatal(err)
	}
	return value
}

func referenceUsers(t testing.TB) []record { return readJSON[[]record](t, "testdata/users.json") }

// withFeatures returns a spec with the reference's features and the given segmentations and report.
func withFeatures(rest string) []byte {
	features, _, _ := bytes.Cut(must(os.ReadFile("testdata/reference.yaml")), []byte("segmentations:"))
	return append(features, "segmentations:\n"+rest...)
}

// fitted learns the spec's models from the records, and assigns them.
func fitted(text []byte, records []record) describe.Input {
	in := describe.Input{Spec: must(spec.Parse("test.yaml", text, os.ReadFile)), Population: int64(len(records))}
	in.Schema = must(aggregate.Compile(in.Spec)).Schema()
	for _, r := range records {
		in.Users = append(in.Users, r.user(in.Schema))
	}
	for _, g := range in.Spec.Segmentations {
		in.Slots = append(in.Slots, g.Name)
	}
	outcome := must(learn.New(in.Spec, in.Schema)).Refit(in.Users, nil, 0)
	in.Set, in.Notes = outcome.Set, outcome.Notes
	for range in.Users {
		in.Segments = append(in.Segments, make([]assign.ID, len(in.Slots)))
	}
	if in.Set != nil {
		assigner := must(in.Set.Bind(in.Schema, in.Slots))
		for i, user := range in.Users {
			assigner.Assign([]byte(user.ID), &user.Values, in.Segments[i], in.Segments[i])
		}
	}
	recount(&in)
	return in
}

func recount(in *describe.Input) {
	in.Sizes = map[string]map[assign.ID]int64{}
	for slot, name := range in.Slots {
		in.Sizes[name] = map[assign.ID]int64{}
		for _, segments := range in.Segments {
			in.Sizes[name][segments[slot]]++
		}
	}
}

func reportOf(in describe.Input) *describe.Report {
	r, _ := describe.Describe(in)
	return r
}
