package learn_test

import (
	"reflect"
	"slices"
	"testing"

	"shoal/stages/learn"
)

func TestAnEditAffectsOnlySegmentationsThatReadWhatChanged(t *testing.T) {
	const common = `value: {features: [x], k: 3}
offer: {method: bands, rules: {best: {when: value == "s1" and x > 5}, rest: {}}}
fresh: {method: bands, features: [recency], edges: [30]}
within: {features: [x], k: 2, split_by: fresh}
`
	before, err := parse(common + "size: {features: [y], k: 3}\nshape: {features: [y], k: 2}")
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, common+"size: {features: [y], k: 4}\nshape: {features: [y], k: 2, profile: [recency]}")
	got := r.Unaffected(before, []string{"x", "y"})
	if want := []string{"value", "offer", "shape"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAHeldSegmentationKeepsItsLeadersModel(t *testing.T) {
	const segmentations = "value: {features: [x, y], k: 3}\nother: {features: [y], k: 2}"
	leader := newRig(t, segmentations)
	leader.refit(population(1, corners...))
	follower := newRig(t, segmentations)
	follower.Hold([]string{"value"})
	if out := follower.Follow(leader.set, 0); !out.Changed || len(out.Set.Models) != 1 {
		t.Fatalf("got %+v", out)
	}
	elsewhere := population(2, blob{100, 100, 300, 0}, blob{200, 50, 300, 1}, blob{50, 300, 300, 2})
	follower.Refit(elsewhere, nil, 0)
	set := follower.Update(elsewhere, 0).Set
	if set.Model("value") != leader.set.Model("value") || set.Model("other") == nil {
		t.Fatal("the held model was learnt, or the other was not")
	}
	follower.Follow(reread(t, leader.set), 0)
	if follower.Follow(reread(t, leader.set), 0).Changed {
		t.Error("the same models made a new Set")
	}

	pairings := map[string]learn.Pairing{"value": learn.SameIDs(set.Model("value"))}
	before := leader.set.Model("value")
	promoted, _ := leader.Promote(set, pairings, 0)
	if !reflect.DeepEqual(promoted.Set.Model("value"), before) {
		t.Error("the promotion changed the held model")
	}

	follower.Hold(nil)
	if follower.Refit(elsewhere, nil, 0).Set.Model("value") == before {
		t.Error("the model is still held")
	}
}
