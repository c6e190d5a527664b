package learn_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

func TestAGivenNameLasts(t *testing.T) {
	r := started(t, threeMeans, corners...)
	earlier := r.set
	out := r.must(r.Rename("s", 2, "big spenders", 0))
	if len(out.Announcements) != 1 || out.Announcements[0].Name != "big spenders" {
		t.Errorf("announced %v", out.Announcements)
	}
	if r.must(r.Rename("s", 2, "big spenders", 0)).Changed {
		t.Error("the same name again made a new Set")
	}
	r.restart("s: {features: [x, y], k: 4}", 2)
	r.refit(population(2, append(corners[:3:3], blob{30, 30, 100, 3})...))
	r.must(r.Adopt(earlier, nil, 0))
	if name := r.set.Name("s", r.segmentAt(30, 10)); name != "big spenders" {
		t.Errorf("it is now %q", name)
	}
	for _, bad := range []struct {
		segmentation string
		id           assign.ID
		name         string
	}{{"t", 1, "a"}, {"s", 9, "a"}, {"s", 1, " "}, {"s", 1, "a\nb"}, {"s", 1, "big spenders"}} {
		if out, err := r.Rename(bad.segmentation, bad.id, bad.name, 0); err == nil || out.Changed {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestAnEarlierSetComesBackWithItsOwnIDs(t *testing.T) {
	r, users := started(t, threeMeans, corners...), population(1, corners...)
	earlier, before := reread(t, r.set), r.segments(users)
	r.refit(population(2, corners[0], corners[1], blob{50, 8, 200, 3}))
	r.wantEvents("birth s4", "retirement s3")
	if out := r.must(r.Adopt(earlier, users, 0)); !out.Adopted || !slices.Equal(r.segments(users), before) {
		t.Error("the users are not where they were")
	}
	r.wantEvents("birth s3", "retirement s4")
	if r.must(r.Adopt(earlier, nil, 0)).Changed {
		t.Error("adopting it again made a new Set")
	}
}

func TestAForeignSetGivesNoIDANewMeaning(t *testing.T) {
	groups := []blob{{10, 30, 400, 2}, {50, 50, 300, 3}, {30, 10, 200, 1}, {10, 10, 100, 0}}
	foreign := started(t, "s: {features: [x, y], k: 4}", groups...).set

	r := newRig(t, threeMeans)
	if r.must(r.Adopt(foreign, nil, 0)); r.segmentAt(10, 30) != 1 || r.segmentAt(10, 10) != 4 {
		t.Error("a learner with no past did not keep the file's ids")
	}
	r = started(t, threeMeans, corners...)
	r.must(r.Adopt(foreign, population(1, corners...), 0))
	got := []assign.ID{r.segmentAt(10, 10), r.segmentAt(30, 10), r.segmentAt(10, 30), r.segmentAt(50, 50)}
	if !slices.Equal(got, []assign.ID{1, 2, 3, 4}) {
		t.Errorf("matched by members: %v", got)
	}
	r = started(t, threeMeans, corners...)
	r.must(r.Adopt(foreign, nil, 0))
	got = r.segments(population(1, blob{10, 30, 1, 0}, blob{50, 50, 1, 0}, blob{30, 10, 1, 0}, blob{10, 10, 1, 0}))
	if slices.Min(got) < 4 || distinct(got) != 4 {
		t.Errorf("with no members to go by: %v", got)
	}
}

func TestPromotionRelabelsACandidateAndItsInputs(t *testing.T) {
	const chain = "a: {features: [x, y], k: 3}\ns: {features: [a], k: 3}"
	live, users := started(t, chain, corners...), population(1, corners...)
	candidate := started(t, chain, blob{10, 30, 400, 2}, blob{10, 10, 300, 0}, blob{30, 10, 200, 1})
	before, provisional := live.segments(users), candidate.segments(users)
	pairings := map[string]learn.Pairing{"s": {Live: before, Candidate: provisional}}
	liveInputs, _ := live.set.Segments(schema, "a", users)
	candidateInputs, _ := candidate.set.Segments(schema, "a", users)
	pairings["a"] = learn.Pairing{Live: liveInputs, Candidate: candidateInputs}

	out, ids := live.Promote(candidate.set, pairings, 0)
	live.must(out, nil)
	if !slices.Equal(live.segments(users), before) || ids["s"][provisional[0]] != before[0] ||
		provisional[0] == before[0] {
		t.Errorf("users moved; the ids went %v", ids)
	}
	live.wantEvents()
	if !slices.Equal(candidate.segments(users), provisional) {
		t.Error("the candidate was changed in place")
	}
}

func TestASetThatDoesNotFitIsRefused(t *testing.T) {
	r := started(t, threeMeans, corners...)
	text := marshal(t, r.set)
	for damage, want := range map[[2]string]string{
		{text, "{}"}: "holds no models",
		{`"segmentation":"s"`, `"segmentation":"t"`}: "no model of s",
		{`"feature":"x"`, `"feature":"z"`}:           "needs the feature z",
		{`"feature":"x"`, `"feature":"plan"`}:        "needs plan to be a number",
		{`"rows":3`, `"rows":4`}:                     "damaged",
		{`"ids":["s1"`, `"ids":["s9"`}:               "damaged",
	} {
		var set assign.Set
		if err := json.Unmarshal([]byte(strings.Replace(text, damage[0], damage[1], 1)), &set); err != nil {
			t.Fatal(err)
		}
		if out, err := r.Adopt(&set, nil, 0); err == nil || !strings.Contains(err.Error(), want) || out.Set != r.set {
			t.Errorf("%s: got %v, want %q", damage[1], err, want)
		}
	}
}

// FuzzAnyAcceptedSetCanBeUsed damages a model.json of every method.
func FuzzAnyAcceptedSetCanBeUsed(f *testing.F) {
	users := population(1, blob{10, 10, 40, 0}, blob{30, 10, 40, 1}, blob{10, 30, 40, 2})
	for _, method := range methods {
		s, _ := parse(method.spec)
		learner, _ := learn.New(s, schema)
		text, _ := json.Marshal(learner.Refit(users, examplesOf(users), 0).Set)
		f.Add(text)
	}
	f.Fuzz(func(_ *testing.T, text []byte) {
		var set assign.Set
		if json.Unmarshal(text, &set) != nil || set.Check() != nil {
			return
		}
		a, err := set.Bind(schema, []string{"s"})
		if err != nil {
			return
		}
		set.Subjects()
		for _, u := range []feature.User{users[0], users[50], point(0, 0)} {
			ids := []assign.ID{1}
			a.Assign([]byte("t0-1"), &u.Values, ids, ids)
			a.Why(nil, 0, &u.Values, 1, ids[0])
		}
	})
}
