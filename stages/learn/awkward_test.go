package learn_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"shoal/stages/feature"
	"shoal/stages/learn"
)

func TestTooFewUsersGiveFewerSegmentsOrAWait(t *testing.T) {
	r := newRig(t, threeMeans)
	r.wantNote(r.refit(nil), "s: waits for users")
	r.wantNote(r.refit([]feature.User{point(1, 1)}), "waits for more than one user")
	r.wantNote(r.refit([]feature.User{point(1, 1), point(1, 1)}), "x is the same for every user")
	if r.set != nil {
		t.Fatal("a model was made of nothing")
	}
	r.wantNote(r.refit([]feature.User{point(1, 1), point(1, 1), point(30, 10)}), "has 2 segments rather than 3")
	users := population(1, corners...)
	if out := r.refit(users); distinct(r.segments(users)) != 3 || len(out.Notes) > 0 {
		t.Errorf("with enough users: %q, %q", r.names(), out.Notes)
	}
}

func TestUselessFeaturesAreLeftOutAndStated(t *testing.T) {
	users := population(1, corners...)
	for i := range users {
		if i%10 != 0 {
			users[i].Texts[0] = ""
		}
		users[i].Numbers[1] = 7
		if i%50 == 0 {
			users[i].Numbers[0] = math.NaN()
		}
	}
	r := newRig(t, "s: {features: [x, y, plan], k: 2}")
	for range 2 {
		out := r.refit(users)
		r.wantNote(out, "left out y, which is the same for every user")
		r.wantNote(out, "left out plan, which is missing for 90% of the users")
	}
	if ids := r.segments(users); distinct(ids) != 2 || slices.Contains(ids, 0) {
		t.Error("want every user in one of two segments")
	}
	r.refit(population(1, corners...))
	if space := r.set.Model("s").Parts[0].Space; len(space.LeftOut) > 0 {
		t.Errorf("%v stayed out once it had values", space.LeftOut)
	}
}

func TestEachSplitValueHasSegmentsOfItsOwn(t *testing.T) {
	r, users := newRig(t, "s: {features: [x, y], k: 3, split_by: plan}"), population(1, corners...)
	r.refit(users)
	for i, id := range r.segments(users) {
		if name := r.set.Name("s", id); !strings.HasPrefix(name, users[i].Texts[0]+": ") {
			t.Fatalf("a %s user is in %q", users[i].Texts[0], name)
		}
	}
	r.log = nil
	if len(r.names()) != 6 {
		t.Fatalf("got %q", r.names())
	}
	r.refit(slices.DeleteFunc(slices.Clone(users), func(u feature.User) bool { return u.Texts[0] == "contract" }))
	r.wantEvents()

	for i := range users {
		users[i].Texts[0] = fmt.Sprint("plan", i%100)
	}
	r.wantNote(r.refit(users), "only the 32 most common")
	if parts := len(r.set.Model("s").Parts); parts != learn.MaxParts {
		t.Errorf("%d parts", parts)
	}
}

func TestSphericalUsersWithNothingKnown(t *testing.T) {
	r := started(t, "s: {method: spherical, features: [items], k: 3}", corners...)
	blank, novel := point(0, 0), point(0, 0)
	novel.Vectors[0] = []feature.Entry{{Key: "new release", Value: 1}}
	if got := fmt.Sprint(r.segments([]feature.User{blank, novel, novel}, 2, 2, 0)); got != "[ s2 s1]" {
		t.Errorf("got %s; want none, the current segment and the largest", got)
	}
}

func TestDBSCANHasNoiseAndACalmEdge(t *testing.T) {
	r := newRig(t, "s: {method: dbscan, features: [x], scale: none, eps: 1, min_points: 3}")
	var users []feature.User
	for _, x := range []float64{0, 0, 0, 10, 10, 10, 50} {
		users = append(users, point(x, 0))
	}
	r.refit(users)
	inside, noise := r.segmentAt(0.99, 0), r.segmentAt(1.01, 0)
	if r.set.Name("s", noise) != "noise" || inside != r.segmentAt(0, 0) {
		t.Fatalf("got %q", r.names())
	}
	ids := r.segments([]feature.User{point(1.01, 0), point(1.1, 0)}, inside, inside)
	if ids[0] != inside || ids[1] != noise {
		t.Errorf("members just and well past eps went to %v", ids)
	}
}

func TestBandsAreExact(t *testing.T) {
	for segmentation, want := range map[string]string{
		"s: {method: bands, features: [x], edges: [10, 20.5]}":                    "x under 10|x 10 to 20.5|x 20.5 and over|",
		"s: {method: bands, features: [x], edges: [10], names: [small, big]}":     "small|big|big|",
		"s: {method: bands, rules: {top: {when: x > 20}, tens: {when: x >= 10}}}": "|tens|top|",
		"s: {method: bands, features: [x, y], bins: 3, reverse: [y]}":             "x 1, y 3|x 1, y 3|x 3, y 3|",
	} {
		r := started(t, segmentation, blob{12, 12, 100, 0})
		var names []string
		for _, x := range []float64{9.99, 10, 20.5, math.NaN()} {
			names = append(names, r.set.Name("s", r.segmentAt(x, 0)))
		}
		if got := strings.Join(names, "|"); got != want {
			t.Errorf("%s: got %q, want %q", segmentation, got, want)
		}
	}
}

func TestNamesSayWhatSetsSegmentsApart(t *testing.T) {
	for segmentation, want := range map[string][]string{
		threeMeans:                    {"low x, low y", "high x, low y", "very high y, low x"},
		"s: {features: [plan], k: 2}": {"plan prepaid", "plan contract"},
		"a: {features: [x], k: 2}\ns: {features: [a], k: 2}": {"a (low x)", "a (high x)"},
	} {
		if got := started(t, segmentation, corners...).names(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", segmentation, got)
		}
	}
	name := started(t, "s: {method: spherical, features: [items], k: 3}", corners...).names()[1]
	if !strings.HasPrefix(name, "more t1-") {
		t.Errorf("got %q", name)
	}
	for _, name := range started(t, "s: {features: [x], k: 9}", blob{100, 0, 2000, 0}).names() {
		if strings.Contains(name, "(s") {
			t.Errorf("%q is distinct only by its id", name)
		}
	}
}

func TestMistakesNameTheirLine(t *testing.T) {
	for segmentation, want := range map[string]string{
		"s: {features: [x], method: kmean}":                         `did you mean "kmeans"`,
		"s: {features: [recensy]}":                                  `did you mean "recency"`,
		"s: {features: [x, x]}":                                     "twice",
		"s: {features: [s]}":                                        `unknown feature "s"`,
		"s: {k: 3}":                                                 "has no features",
		"s: {features: [x], k: 0}":                                  "from 1 to 1000, a range such as 4..8, or auto",
		"s: {features: [x], pca: 90}":                               "such as 0.9",
		"s: {features: [x], margin: 10}":                            "such as 0.1",
		"s: {features: [x], eps: 1}":                                "does not apply to method kmeans",
		"s: {features: [x], scale: zscore, bins: 4}":                "scale: bins",
		"s: {features: [x], split_by: items}":                       "needs items to be a text",
		"s: {method: affinity, features: [x]}":                      "needs x to be a vector",
		"s: {method: affinity, features: [items], neighbours: 500}": "at most 100",
		"s: {method: classifier, features: [y], label: x}":          "needs x to be a text",
		"s: {method: bands, features: [plan]}":                      "needs plan to be a number",
		"s: {method: bands, features: [x], edges: [2, 1]}":          "rising",
		"s: {method: bands, features: [x], edges: [1], names: [a]}": "1 names",
		"s: {method: bands, features: [x, y, recency], bins: 11}":   "more than 1000",
		"s: {method: bands, rules: {a: {when: x + 1}}}":             "not a condition",
		"s: {method: bands, rules: {a: {}, b: {when: x > 1}}}":      "move it last",
	} {
		s, err := parse(segmentation)
		if err == nil {
			_, err = learn.New(s, schema)
		}
		if err == nil || !strings.Contains(err.Error(), "test.yaml:16") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", segmentation, err, want)
		}
	}
}
