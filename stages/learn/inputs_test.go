package learn_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"shoal/stages/feature"
	"shoal/stages/learn"
)

const tiers = "tier: {method: bands, features: [x], edges: [20], names: [small, large]}\n"

// sizes counts the members of the segmentation named s, by the names of their segments.
func (r *rig) sizes(users []feature.User) map[string]int {
	sizes := map[string]int{}
	for _, id := range r.segments(users) {
		sizes[r.set.Name("s", id)]++
	}
	return sizes
}

func TestRulesReadEarlierSegmentations(t *testing.T) {
	const scores = "score: {method: bands, features: [x, y], bins: 3, reverse: [y]}\n" +
		"single: {method: bands, features: [x], bins: 3}\n"
	users := population(1, corners...)
	for when, want := range map[string]int{
		`tier == "large"`:                      300,
		`tier != "s2"`:                         600,
		`score.x == 3`:                         300,
		`single >= 2 and single.x < 3`:         300,
		`score.y == 1 and y > 20`:              200,
		`len(items) > 0 and missing(tier)`:     0,
		`items["t2-0"] > 0 and tier == "s2"`:   0,
		`bucket(user, "a") < 1 and x < 20`:     600,
		`user == "u00007" and tier == "small"`: 1,
	} {
		r := newRig(t, tiers+scores+"s: {method: bands, rules: {chosen: {when: '"+when+"'}, rest: {}}}")
		r.refit(users)
		r.set = reread(t, r.set)
		got := r.sizes(users)["chosen"]
		if share := r.set.Model("s").Segments[0].Share; got != want || math.Round(share*900) != float64(want) {
			t.Errorf("%s holds for %d users and a share of %v, want %d", when, got, share, want)
		}
	}
}

func TestAnUnknownBandNameIsAnError(t *testing.T) {
	s, err := parse(tiers + `s: {method: bands, rules: {big: {when: tier == "larg"}}}`)
	if err == nil {
		_, err = learn.New(s, schema)
	}
	if err == nil || !strings.Contains(err.Error(), `did you mean "large"`) {
		t.Errorf("got %v", err)
	}
}

func TestARuleFollowsAGivenName(t *testing.T) {
	r := newRig(t, "value: {features: [x, y], k: 3}\n"+
		`s: {method: bands, rules: {vip: {when: value == "VIP"}, rest: {}}}`)
	users := population(1, corners...)
	r.wantNote(r.refit(users), `no segment of value has the name or id "VIP"`)
	r.must(r.Rename("value", 2, "VIP", 0))
	if got := r.sizes(users)["vip"]; got != 300 {
		t.Errorf("%d users match the given name, want 300", got)
	}
	if notes := r.refit(users).Notes; len(notes) > 0 {
		t.Errorf("notes remain: %q", notes)
	}
}

func TestSplitByAnEarlierSegmentation(t *testing.T) {
	r := newRig(t, tiers+"s: {method: bands, split_by: tier, features: [y], edges: [20], names: [near, far]}")
	users := population(1, corners...)
	r.refit(users)
	before := r.segments(users)
	r.must(r.Rename("tier", 2, "whales", 0))
	r.refit(users)
	want := map[string]int{"small: near": 400, "small: far": 200, "whales: near": 300}
	if got := r.sizes(users); !maps.Equal(got, want) || !slices.Equal(r.segments(users), before) {
		t.Errorf("got %v, want %v under the same ids", got, want)
	}
}
