package learn_test

import (
	"math"
	"slices"
	"testing"

	"shoal/stages/assign"
	"shoal/stages/feature"
)

const (
	threeMeans = "s: {features: [x, y], k: 3}"
	autoMeans  = "s: {features: [x, y]}"
)

// started returns a rig that has fitted the blobs, which get their ids in order of size.
func started(t *testing.T, segmentations string, blobs ...blob) *rig {
	r := newRig(t, segmentations)
	r.refit(population(1, blobs...))
	r.log = nil
	return r
}

func TestAMovingClusterKeepsItsID(t *testing.T) {
	for _, drive := range []func(*rig, []feature.User){
		func(r *rig, users []feature.User) { r.step(users) },
		func(r *rig, users []feature.User) { r.refit(users) },
		func(r *rig, users []feature.User) { r.update(users); r.update(users) },
	} {
		far := blob{50, 50, 100, 3}
		r := started(t, "s: {features: [x, y], k: 4}", corners[0], corners[1], corners[2], far)
		// The third cluster takes the place of the second, which gives way.
		for step := range 41 {
			along := float64(step) / 40
			second := blob{30 + 20*along, 10, 300, 1}
			third := blob{10 + 20*min(2*along, 1), 30 - 20*max(2*along-1, 0), 200, 2}
			drive(r, population(uint64(step), corners[0], second, third, far))
		}
		if r.segmentAt(10, 10) != 1 || r.segmentAt(50, 10) != 2 || r.segmentAt(30, 10) != 3 {
			t.Errorf("the clusters ended as %s, %s and %s", r.segmentAt(10, 10), r.segmentAt(50, 10), r.segmentAt(30, 10))
		}
		r.wantEvents()
	}
}

func TestUpdatesIgnoreSamplingNoise(t *testing.T) {
	r := started(t, "s: {features: [x, y, recency], k: 8}", blob{10, 10, 20000, 0})
	for seed := range uint64(30) {
		if out := r.update(population(seed+2, blob{10, 10, 500, 0})); out.Changed || out.RefitDue {
			t.Fatalf("batch %d: changed %v, refit due %v", seed, out.Changed, out.RefitDue)
		}
	}
}

func TestASplitAndAMergeAreReported(t *testing.T) {
	r := started(t, autoMeans, corners...)
	apart := func(gap float64, seed int) []feature.User {
		larger, smaller := blob{10 + gap/3, 10 + gap/3, 250, 0}, blob{10 - gap/2, 10 - gap/2, 150, 0}
		return population(uint64(seed), larger, smaller, corners[1], corners[2])
	}
	for step := range 20 {
		r.step(apart(min(float64(step), 14), step))
	}
	r.wantEvents("split s4 [s1]")
	if r.segmentAt(14, 14) != 1 || r.segmentAt(3, 3) != 4 {
		t.Error("the larger half did not keep the id")
	}
	for step := range 20 {
		r.step(apart(max(14-float64(step), 0), 20+step))
	}
	r.wantEvents("merge s4 [s1]")
	if lineage := r.set.Model("s").Lineage; len(lineage) != 5 || lineage[4].Kind != assign.Merge {
		t.Errorf("the lineage is %v", lineage)
	}
}

func TestAClusterDiesAndAnotherAppears(t *testing.T) {
	newcomers := map[string]blob{"beside the dead one": {30, 45, 200, 3}, "beside a living one": {50, 8, 200, 3}}
	for name, newcomer := range newcomers {
		t.Run(name, func(t *testing.T) {
			r := started(t, threeMeans, corners...)
			users := population(2, corners[0], corners[1], newcomer)
			due := false
			for range 10 {
				due = r.update(users).RefitDue
			}
			if !due || !r.refit(users).Adopted || r.update(users).RefitDue {
				t.Error("want one call for a refit, which is adopted")
			}
			r.wantEvents("birth s4", "retirement s3")
			if r.segmentAt(30, 10) != 2 || r.segmentAt(newcomer.x, newcomer.y) != 4 {
				t.Error("an id changed its meaning")
			}

			r.restart(threeMeans, 1)
			r.refit(population(1, corners...))
			r.wantEvents("birth s5", "retirement s4")
		})
	}
}

func TestModestEvidenceChangesKOnlyIfItLasts(t *testing.T) {
	r := started(t, autoMeans, corners...)
	parting := func(seed uint64) []feature.User {
		return population(seed, blob{11.8, 11.8, 220, 0}, blob{8.2, 8.2, 180, 0}, corners[1], corners[2])
	}
	for seed := range uint64(2) {
		r.refit(parting(seed))
		r.refit(population(seed, corners...))
	}
	r.wantEvents()
	for seed := range uint64(6) {
		r.refit(parting(seed))
		r.restart(autoMeans, 1)
	}
	r.wantEvents("split s4 [s1]")
}

func TestAFarLargerPopulationChoosesKAgain(t *testing.T) {
	r := started(t, autoMeans, blob{10, 10, 6, 0}, blob{30, 10, 3, 1}, blob{10, 30, 2, 2})
	users := population(2, corners...)
	if !r.update(users).RefitDue {
		t.Error("no call for a refit")
	}
	if r.refit(users); distinct(r.segments(users)) != 3 {
		t.Errorf("got %q", r.names())
	}
}

func TestNewIDsGoAboveThoseEverAnnounced(t *testing.T) {
	r := newRig(t, threeMeans)
	r.Resume(nil, map[string]assign.ID{"s": 7})
	r.refit(population(1, corners...))
	r.wantEvents("birth s8", "birth s9", "birth s10")
}

func TestAUserOnABoundaryDoesNotFlap(t *testing.T) {
	flaps := func(segmentation string) (moves int) {
		r := started(t, segmentation, blob{10, 10, 300, 0}, blob{30, 10, 300, 1})
		current := r.segmentAt(19, 10)
		for step := range 20 {
			next := r.segments([]feature.User{point(20+0.2*math.Pow(-1, float64(step)), 10)}, current)[0]
			if next != current {
				moves++
			}
			current = next
		}
		if r.segments([]feature.User{point(21, 10)}, current)[0] != r.segmentAt(30, 10) {
			t.Error("a clear move was held back")
		}
		return moves
	}
	calm, eager := flaps("s: {features: [x], k: 2}"), flaps("s: {features: [x], k: 2, margin: 0}")
	if calm != 0 || eager != 20 {
		t.Errorf("%d moves with the default margin, and %d with none", calm, eager)
	}
}

func TestASilentUserMovesForRecency(t *testing.T) {
	r := started(t, "s: {features: [recency], k: 2}", corners...)
	user := []feature.User{point(10, 10)}
	before := r.segments(user)[0]
	user[0].Numbers[2] = 90
	after := r.segments(user, before)[0]
	a, _ := r.set.Bind(schema, []string{"s"})
	why := a.Why(nil, 0, &user[0].Values, before, after)
	if r.set.Name("s", before) != "recent" || r.set.Name("s", after) != "lapsed" {
		t.Errorf("moved from %q to %q", r.set.Name("s", before), r.set.Name("s", after))
	}
	if len(why) != 1 || why[0].Feature != "recency" || why[0].Value != 90 ||
		math.Abs(why[0].From-25) > 3 || math.Abs(why[0].To-75) > 3 {
		t.Errorf("because %v", why)
	}
}

func TestAnEditKeepsIDsWhereMembersMatch(t *testing.T) {
	users := population(1, corners...)
	for edit, events := range map[string][]string{
		"s: {features: [y, x], k: 3, scale: minmax}":                  nil,
		"s: {method: spherical, features: [items], k: 3}":             nil,
		"s: {features: [x, y], k: 3, margin: 0.3}":                    nil,
		"s: {method: dbscan, features: [x, y], eps: 0.5}":             {"birth s4"},
		"s: {features: [x], k: 2}":                                    {"merge s3 [s1]"},
		"s: {method: bands, rules: {east: {when: x > 20}, rest: {}}}": {"merge s3 [s1]"},
		"other: {method: bands, features: [x], edges: [20]}": {
			"birth s1", "birth s2", "retirement s1", "retirement s2", "retirement s3",
		},
		"s: {method: classifier, features: [x, y], label: label, learner: tree}": nil,
	} {
		t.Run(edit, func(t *testing.T) {
			r := started(t, threeMeans, corners...)
			before := r.segments(users)
			r.restart(edit, 1)
			if !r.refit(users).Changed {
				t.Error("the edit changed nothing")
			}
			if r.wantEvents(events...); events == nil && !slices.Equal(r.segments(users), before) {
				t.Error("users moved")
			}
		})
	}
}

func TestQuantileBandsFollowThePopulationWithTheSameIDs(t *testing.T) {
	r := started(t, "s: {method: bands, features: [x], bins: 2, names: [low, high]}", blob{10, 10, 500, 0})
	if r.set.Name("s", r.segmentAt(15, 0)) != "high" {
		t.Error("15 is not high at first")
	}
	if r.refit(population(2, blob{20, 10, 500, 0})); r.set.Name("s", r.segmentAt(15, 0)) != "low" {
		t.Error("15 is not low later")
	}
	r.wantEvents()
}

func TestAShowChangesSegmentWithItsNeighbours(t *testing.T) {
	ads := func(seed uint64, c float64) []feature.User {
		users := population(seed, blob{0, 0, 50, 0})
		for i := range users {
			appeal, noise := users[i].Numbers[2], users[i].Numbers[0]
			users[i].Vectors[0] = []feature.Entry{
				{Key: "a", Value: appeal}, {Key: "b", Value: appeal + 10 + noise}, {Key: "c", Value: appeal + c},
			}
		}
		return users
	}
	r, show := newRig(t, "s: {method: affinity, features: [items], neighbours: 1}"), []feature.User{{ID: "a"}}
	var history []string
	for seed, c := range []float64{-20, -10.3, -9.7, -2, -20} {
		r.refit(ads(uint64(seed), c))
		id := r.segments(show)[0]
		history = append(history, id.String()+" "+r.set.Name("s", id))
	}
	want := []string{"s1 a is like b", "s1 a is like b", "s1 a is like b", "s4 a is like c", "s5 a is like b"}
	if !slices.Equal(history, want) {
		t.Errorf("got %q", history)
	}
	if !slices.Equal(r.set.Subjects(), []string{"a", "b", "c"}) {
		t.Errorf("the subjects are %q", r.set.Subjects())
	}
}

func TestClassesStartFromClustersAndKeepTheirIDs(t *testing.T) {
	r := newRig(t, "a: {features: [x, y], k: 3}\ns: {method: classifier, features: [x, y], label: label, "+
		"start_from: a, order_by: x, classes: [class0, class1, class2], learner: tree}")
	unlabelled := population(1, blob{50, 10, 100, 0}, blob{10, 10, 300, 1}, blob{30, 10, 200, 2})
	out := r.must(r.Refit(unlabelled, nil, 0), nil)
	r.wantNote(out, "only measure agreement")
	if name := r.set.Name("s", r.segmentAt(50, 10)); name != "class2" {
		t.Errorf("the highest cluster is %q", name)
	}
	r.log = nil
	if r.refit(unlabelled); r.set.Name("s", r.segmentAt(50, 10)) != "class0" || r.segmentAt(50, 10) != 1 {
		t.Error("trusted labels did not take over under the same ids")
	}
	r.wantEvents()
}

func TestAClassThatComesBackHasItsOldID(t *testing.T) {
	const classes = "s: {method: classifier, features: [x, y], label: label, learner: tree"
	r := started(t, classes+"}", corners...)
	r.restart(classes+", bags: 5}", 1)
	r.refit(population(2, corners[1:]...))
	r.restart(classes+"}", 1)
	if r.refit(population(3, corners...)); r.segmentAt(10, 10) != 1 {
		t.Errorf("it is now %s", r.segmentAt(10, 10))
	}
	r.wantEvents()
}
