package learn_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

// habits draws four kinds of shopper, with x as orders and y as spend.
func habits(seed uint64, size int) (users []feature.User, planted []int32) {
	random := rand.New(rand.NewPCG(seed, 0))
	for i := range size {
		orders := 1 + distuv.Poisson{Lambda: []float64{3, 30}[i%2], Src: random}.Rand()
		user := point(orders, []float64{15, 200}[i/2%2]*math.Exp(0.15*random.NormFloat64()))
		user.ID = fmt.Sprintf("u%05d", i)
		users = append(users, user)
		planted = append(planted, int32(i%4))
	}
	return users, planted
}

func agreement(ids []assign.ID, planted []int32) float64 {
	labels := make([]int32, len(ids))
	for i, id := range ids {
		labels[i] = int32(id)
	}
	return cluster.AdjustedRand(labels, planted)
}

func TestOneWildValueMovesNobodyElse(t *testing.T) {
	for _, wild := range []float64{-2147483648, 1e300} {
		for _, options := range []string{"k: 4", "k: auto", "k: 4, scale: minmax", "k: 4, pca: 0.99", "method: dbscan"} {
			r := newRig(t, "s: {features: [x, y], "+options+"}")
			users, _ := habits(1, 2000)
			r.refit(users)
			r.must(r.Rename("s", 2, "regulars", 0))
			before, names := r.segments(users), r.names()
			users[0].Numbers[1] = wild
			for range 3 {
				r.update(users)
			}
			r.refit(users)
			if !slices.Equal(r.segments(users, before...)[1:], before[1:]) || !slices.Equal(r.names(), names) {
				t.Errorf("%s: %v moved others, or the names went from %q to %q", options, wild, names, r.names())
			}
			first := newRig(t, "s: {features: [x, y], "+options+"}")
			first.refit(users)
			if got := first.names(); len(got) != len(names) || slices.Min(sizesOf(first.segments(users))) == 1 {
				t.Errorf("%s: a first fit with %v gives %q", options, wild, got)
			}
		}
	}
}

func sizesOf(ids []assign.ID) []int {
	sizes := map[assign.ID]int{}
	for _, id := range ids {
		sizes[id]++
	}
	return slices.Collect(maps.Values(sizes))
}

func TestGapsMakeNoSegments(t *testing.T) {
	for _, options := range []string{"k: auto", "k: auto, pca: 0.99", "method: dbscan"} {
		users := population(1, blob{10, 10, 400, 0}, blob{30, 50, 300, 1}, blob{50, 30, 300, 2})
		planted := slices.Concat(make([]int32, 400), slices.Repeat([]int32{1}, 300), slices.Repeat([]int32{2}, 300))
		for i := range users {
			if i%10 < 3 {
				users[i].Numbers[1] = math.NaN()
			}
		}
		r := newRig(t, "s: {features: [x, y], "+options+"}")
		r.refit(users)
		for range 6 {
			r.update(users)
		}
		names := slices.DeleteFunc(r.names(), func(name string) bool { return name == "noise" })
		index := agreement(r.segments(users), planted)
		if len(names) != 3 || index < 0.9 && !strings.Contains(options, "pca") {
			t.Errorf("%s: got %q, with an adjusted Rand index of %.2f", options, names, index)
		}
	}
}

func TestUsersNotSeenAreDormant(t *testing.T) {
	users := population(1, blob{10, 10, 1000, 0})
	for i := range 600 {
		users[i].Numbers[2] = math.NaN()
	}
	r := newRig(t, "s: {features: [recency], k: 2}")
	r.refit(users)
	ids := r.segments(users)
	if distinct(ids[:600]) != 1 || slices.Contains(ids[600:], ids[0]) || r.set.Name("s", ids[0]) != "dormant" {
		t.Errorf("got %q", r.names())
	}
}

func TestDensityKeepsItsSegmentsOverCountsThatVary(t *testing.T) {
	r := newRig(t, "s: {method: dbscan, features: [x, y]}")
	for seed := range uint64(20) {
		users, planted := habits(seed, 1500)
		r.refit(users)
		if index := agreement(r.segments(users), planted); len(r.names()) != 5 || index < 0.9 {
			t.Fatalf("refit %d: got %q, with an adjusted Rand index of %.2f", seed, r.names(), index)
		}
	}
	if len(r.announced) != 5 {
		t.Errorf("%d ids were used", len(r.announced))
	}
}

func TestKStaysWithinItsRange(t *testing.T) {
	for k, want := range map[string]int{"2..6": 3, "5..8": 5, "2..2": 2} {
		if got := started(t, "s: {features: [x, y], k: "+k+"}", corners...).names(); len(got) != want {
			t.Errorf("k: %s gives %q", k, got)
		}
	}
}

func TestAHandierKIsNoReasonToLeaveThePresentOne(t *testing.T) {
	r := started(t, "s: {features: [x, y]}", blob{10, 10, 300, 0}, blob{20, 20, 300, 0})
	for step := range 16 {
		// The two groups drift into one, for which a first fit would choose four segments.
		apart := float64(max(10-step, 0))
		r.refit(population(uint64(step), blob{10, 10, 300, 0}, blob{10 + apart, 10 + apart, 300, 0}))
		if len(r.names()) != 2 {
			t.Fatalf("step %d: got %q", step, r.names())
		}
	}
}

func TestNamesClaimNoMoreOfAKeyThanMembersHave(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	users := population(1, blob{size: 900})
	for i := range users {
		entries := []feature.Entry{{Key: "cartoons", Value: 0.1}, {Key: "drama", Value: 8 + random.Float64()}}
		if i%3 == 0 {
			entries[0].Value = 1.5
		}
		users[i].Vectors[0] = entries
	}
	r := newRig(t, "s: {method: spherical, features: [items], k: 2, scale: none}")
	r.refit(users)
	if got := r.set.Name("s", r.segments(users)[0]); got != "more cartoons" {
		t.Errorf("users with 15%% cartoons are called %q", got)
	}
}

func TestATitleRenamesAndChangesNothingElse(t *testing.T) {
	r := started(t, threeMeans, corners...)
	users := population(1, corners...)
	r.refit(users)
	before := r.segments(users)

	plain, _ := parse(threeMeans)
	text := strings.Replace(specHead, "x: {", "x: {title: spend per visit, ", 1) + "  " + threeMeans
	titled, err := spec.Parse("test.yaml", []byte(text), nil)
	if err != nil {
		t.Fatal(err)
	}
	var fingerprints []uint64
	for _, s := range []*spec.Spec{plain, titled} {
		plan, err := aggregate.Compile(s)
		if err != nil {
			t.Fatal(err)
		}
		fingerprints = append(fingerprints, plan.Fingerprint())
	}
	if fingerprints[0] != fingerprints[1] {
		t.Error("the title changed the plan's fingerprint")
	}

	r.Learner, _ = learn.New(titled, schema)
	r.Resume(r.set, nil)
	r.refit(users)
	if !slices.Equal(r.segments(users), before) || r.names()[1] != "high spend per visit, low y" {
		t.Errorf("users moved, or the names are %q", r.names())
	}
}
