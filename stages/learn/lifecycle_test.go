package learn_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestASuccessorInheritsIDsAndGivenNames(t *testing.T) {
	for name, segmentation := range map[string]string{
		"the same settings": threeMeans,
		"other settings":    "s: {features: [x, y], k: 3, scale: minmax}",
	} {
		t.Run(name, func(t *testing.T) {
			users := population(1, corners...)
			old := started(t, threeMeans, corners...)
			old.must(old.Rename("s", 2, "big spenders", 0))

			r := newRig(t, segmentation)
			r.Inherit(old.set, nil)
			if r.refit(nil).Set != nil || r.update(users).Set != nil {
				t.Fatal("the predecessor's Set was handed out unannounced")
			}
			if !r.refit(users).Adopted || !slices.Equal(r.segments(users), old.segments(users)) {
				t.Error("the users do not have the predecessor's ids")
			}
			if name := r.set.Name("s", 2); name != "big spenders" {
				t.Errorf("s2 is named %q", name)
			}
		})
	}
}

func TestACancelledRefitChangesNothing(t *testing.T) {
	r := started(t, threeMeans, corners...)
	users := population(2, corners[0], corners[1], blob{50, 8, 200, 3})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.RefitContext(ctx, users, nil, 0); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	r.refit(users)
	r.wantEvents("birth s4", "retirement s3")
}

func TestAGrowingPopulationWaitsForAModelAndUsesFewIDs(t *testing.T) {
	habits := []blob{{5, 10, 500, 0}, {5, 60, 500, 1}, {30, 20, 500, 2}, {30, 120, 500, 3}}
	for seed := range uint64(5) {
		users := population(seed, habits...)
		rand.New(rand.NewPCG(seed, 1)).Shuffle(len(users), func(a, b int) { users[a], users[b] = users[b], users[a] })
		r := newRig(t, "s: {features: [x, y], k: 4}")
		r.WarmUp(true)
		for _, count := range []int{2, 5} {
			r.wantNote(r.step(users[:count]), "waits until it has 20 users")
		}
		if r.set != nil {
			t.Fatal("there is a model of five users")
		}
		for _, count := range []int{20, 50, 150, 500, 2000} {
			r.step(users[:count])
		}
		if ids := r.set.LastIDs["s"]; ids > 8 || distinct(r.segments(users)) != 4 {
			t.Errorf("seed %d used %d ids for %v", seed, ids, r.names())
		}
	}
}

func TestAnIDEndsWhenItsMeaningHasInverted(t *testing.T) {
	// Two groups stay apart in y while they slowly change places in x.
	groups := func(step int) []blob {
		return []blob{{30 - float64(step), 10, 400, 0}, {10 + float64(step), 50, 300, 1}}
	}
	r := started(t, "s: {features: [x, y], k: 2, scale: none}", groups(0)...)
	r.must(r.Rename("s", 1, "high spenders", 0))
	for step := range 10 {
		r.step(population(uint64(step), groups(step)...))
	}
	r.wantEvents()
	for step := 10; step <= 20; step++ {
		r.step(population(uint64(step), groups(step)...))
	}
	if r.set.LastIDs["s"] != 4 || r.segmentAt(10, 10) < 3 || slices.Contains(r.names(), "high spenders") {
		t.Errorf("the low spenders are %s, among %q", r.segmentAt(10, 10), r.names())
	}
}

func TestAPinnedSetBringsItsGivenNames(t *testing.T) {
	file, r := started(t, threeMeans, corners...), started(t, threeMeans, corners...)
	file.must(file.Rename("s", 2, "champions", 0))
	r.must(r.Rename("s", 2, "an older name", 0))
	r.must(r.Adopt(reread(t, file.set), population(1, corners...), 0))
	r.refit(population(2, corners...))
	if name := r.set.Name("s", 2); name != "champions" {
		t.Errorf("s2 is named %q", name)
	}
}
