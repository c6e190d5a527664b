package learn_test

import (
	"testing"

	"shoal/stages/assign"
	"shoal/stages/feature"
)

// withSums returns a user as a row that keeps the assigner's projections presents them.
func withSums(a *assign.Assigner, v feature.Values) *feature.Values {
	entries := v.Vectors[0]
	v.Vectors, v.Filled = make([][]feature.Entry, 1), []bool{len(entries) > 0}
	for _, projection := range a.Projections() {
		sums := make([]float64, projection.Width)
		for _, entry := range entries {
			projection.Add(sums, entry.Key, entry.Value)
		}
		v.Sums = append(v.Sums, sums)
	}
	return &v
}

func manyTastes() []feature.User {
	var blobs []blob
	for taste := range 40 {
		blobs = append(blobs, blob{float64(taste), 10, 15, taste})
	}
	unknown := point(1, 1)
	unknown.Vectors[0] = []feature.Entry{{Key: "unheard of", Value: 1}}
	return append(population(1, blobs...), unknown, point(1, 1))
}

func TestSumsOverAVectorAssignAsItsEntriesDo(t *testing.T) {
	users := manyTastes()
	for _, segmentation := range []string{
		"s: {method: spherical, features: [items], k: 6}",
		"s: {features: [x, items, label], k: 6, split_by: plan}",
	} {
		r := newRig(t, segmentation)
		r.refit(users[:len(users)-2])
		a, err := r.set.Bind(schema, []string{"s"})
		if err != nil || a.Reads(schema[5]) {
			t.Fatalf("%s reads the whole vector, or fails: %v", segmentation, err)
		}
		for i, want := range r.segments(users) {
			var got [1]assign.ID
			values := withSums(a, users[i].Values)
			allocations := testing.AllocsPerRun(1, func() { a.Assign(nil, values, got[:], got[:]) })
			if got[0] != want || allocations > 0 {
				t.Fatalf("%s: user %d is in %q, want %q; %v allocations", segmentation, i, got[0], want, allocations)
			}
		}
	}
}

func TestAVectorThatARuleReadsIsNotProjected(t *testing.T) {
	r := newRig(t, "s: {method: spherical, features: [items], k: 6}\n"+
		"t: {method: bands, rules: {wide: {when: len(items) > 5}}}")
	r.refit(manyTastes())
	a, err := r.set.Bind(schema, []string{"s", "t"})
	if err != nil || !a.Reads(schema[5]) || len(a.Projections()) > 0 {
		t.Errorf("the vector would be left empty, or binding failed: %v", err)
	}
}
