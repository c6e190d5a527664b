package learn_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"shoal/stages/assign"
)

// follow scores one user at each line of a script, "DAY X Y => SEGMENT" or "DAY X Y => SEGMENT, then OTHER on DAY".
func (r *rig) follow(script string) {
	r.Helper()
	var segment [1]assign.ID
	var pending [1]assign.Pending
	for line := range strings.Lines(strings.TrimSpace(script)) {
		input, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		var day, x, y float64
		if _, err := fmt.Sscan(input, &day, &x, &y); err != nil {
			r.Fatal(err)
		}
		a, err := reread(r.T, r.set).Bind(schema, []string{"s"})
		if err != nil {
			r.Fatal(err)
		}
		user, before := point(x, y), pending
		changed := a.Settle(nil, &user.Values, int64(day*86400e6), segment[:], pending[:], segment[:])
		got := cmp.Or(r.set.Name("s", segment[0]), "none")
		if pending[0].Waiting() {
			due := float64(pending[0].Due(r.set.Model("s")).Unix()) / 86400
			got += fmt.Sprintf(", then %s on %v", cmp.Or(r.set.Name("s", pending[0].To), "none"), due)
		}
		if got != want || changed != (pending != before) {
			r.Fatalf("%s gave %q, want %q; changed is %v", input, got, want, changed)
		}
	}
}

func TestAMoveMustStayRightUntilItIsDue(t *testing.T) {
	r := newRig(t, "s: {method: bands, features: [x], edges: [10, 20], names: [low, mid, high], settle: 3d}")
	r.refit(population(1, corners...))
	r.follow(`
		1 5 0 => low
		2 15 0 => low, then mid on 5
		3 5 0 => low
		4 15 0 => low, then mid on 7
		6.5 16 0 => low, then mid on 7
		7 16 0 => mid
		8 900 0 => mid, then high on 11
		9 5 0 => mid, then low on 12
		30 NaN 0 => mid, then none on 33
		33 NaN 0 => none
		34 25 0 => high`)
}

func TestEdgesAndAZeroMarginAreExactByDefault(t *testing.T) {
	for segmentation, waits := range map[string]bool{
		"s: {method: bands, features: [recency], edges: [10]}":          false,
		"s: {method: bands, rules: {lapsed: {when: recency > 10}}}":     false,
		"s: {features: [x, recency], k: 3, margin: 0}":                  false,
		"s: {features: [x, recency], k: 3, settle: 0}":                  false,
		"s: {features: [x, y], k: 3}":                                   false,
		"s: {features: [x, recency], k: 3}":                             true,
		"s: {features: [x, y], k: 3, margin: 0, settle: 1h}":            true,
		"s: {method: bands, features: [recency]}":                       true,
		"s: {method: classifier, features: [x, recency], label: label}": true,
	} {
		r := newRig(t, segmentation)
		r.refit(population(1, corners...))
		if settle := r.set.Model("s").Settle; settle > 0 != waits {
			t.Errorf("%s waits for %v", segmentation, settle)
		}
	}
}

func TestEditingSettleKeepsTheModel(t *testing.T) {
	r := started(t, threeMeans, corners...)
	before := marshal(t, r.set.Model("s").Parts)
	r.restart("s: {features: [x, y], k: 3, settle: 2d}", 1)
	out := r.refit(population(1, corners...))
	if m := r.set.Model("s"); out.Adopted || m.Settle != 48*time.Hour || marshal(t, m.Parts) != before {
		t.Errorf("the model was fitted again, or waits for %v", m.Settle)
	}
}

func TestMovesDoNotWaitJustAfterAModelIsReplaced(t *testing.T) {
	const bands = "s: {method: bands, features: [x], names: [low, high], settle: 3d, edges: "
	r := newRig(t, bands+"[10]}")
	r.refit(population(1, corners...))
	r.restart(bands+"[20]}", 1)
	r.refit(population(1, corners...))
	r.follow(`
		0.01 25 0 => high
		0.02 15 0 => low
		1 25 0 => low, then high on 4`)
}

func TestAChangeOfTasteDoesNotWait(t *testing.T) {
	r := newRig(t, "s: {method: spherical, features: [items], k: 6, settle: 3d}")
	users := manyTastes()
	r.refit(users)
	a, err := r.set.Bind(schema, []string{"s"})
	if err != nil {
		t.Fatal(err)
	}
	right, waiting := r.segments(users), 0
	for i, want := range right[:len(right)-2] {
		segment, pending := []assign.ID{want%6 + 1}, make([]assign.Pending, 1)
		a.Settle(nil, withSums(a, users[i].Values), 1e9, segment, pending, segment)
		if segment[0] != want {
			waiting++
		}
	}
	if waiting > len(users)/4 {
		t.Errorf("%d of %d users with another segment's taste must wait", waiting, len(users))
	}
}
