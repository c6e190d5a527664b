package learn_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"shoal/stages/feature"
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
	s := shops["30 days"]
	for seed := range uint64(10) {
		r := s.newRun(t, "k: 4", 0)
		r.learner.WarmUp(true)
		var sample []feature.User
		for _, u := range s.shoppers(2000, seed) {
			sample = append(sample, feature.User{ID: u.id, Values: s.values(u, s.start())})
		}
		out := r.learner.Step(sample[:5], nil, 0)
		if out.Set != nil || !strings.Contains(out.Notes[0], "waits until it has 20 users") {
			t.Fatalf("five users gave a model, or the notes %q", out.Notes)
		}
		for _, users := range []int{25, 50, 100, 200, 500, 1000, 2000} {
			out = r.learner.Step(sample[:users], nil, 0)
		}
		ids := out.Set.LastIDs["s"]
		if ids > 8 {
			t.Errorf("seed %d used %d ids", seed, ids)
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
