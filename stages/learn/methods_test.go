package learn_test

import (
	"math"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"shoal/stages/assign"
	"shoal/stages/cluster"
	"shoal/stages/feature"
)

// methods has a segmentation named s for each way of making one. Those marked planted must find the corners.
var methods = map[string]struct {
	spec    string
	planted bool
}{
	"kmeans":        {"s: {features: [x, y], k: 3}", true},
	"auto k":        {"s: {features: [x, y]}", true},
	"pca":           {"s: {features: [x, y, items], k: 3, pca: auto}", true},
	"bins":          {"s: {features: [x, y, plan], k: 4, scale: bins}", false},
	"split":         {"s: {features: [x, y], k: 3, split_by: plan, clip: iqr, scale: minmax}", false},
	"spherical":     {"s: {method: spherical, features: [items], k: 3}", true},
	"dbscan":        {"s: {method: dbscan, features: [x, y]}", true},
	"dbscan cosine": {"s: {method: dbscan, features: [items], eps: 0.3}", true},
	"overall":       {"a: {features: [x], k: 2}\nb: {features: [y], k: 2}\ns: {features: [a, b], k: 3}", true},
	"edges":         {"s: {method: bands, features: [x], edges: [20, 31]}", false},
	"rules": {"s: {method: bands, rules: {east: {when: x > 20}, " +
		"north: {when: y > 20 and plan != \"none\"}, rest: {}}}", true},
	"scores":     {"s: {method: bands, features: [recency, x], bins: 3, reverse: [recency]}", false},
	"classifier": {"s: {method: classifier, features: [x, y, items], label: label, learner: tree}", true},
	"from clusters": {"a: {features: [x, y], k: 3}\ns: {method: classifier, features: [x, y], " +
		"start_from: a, order_by: x, classes: [low, mid, high], learner: tree}", true},
	"affinity": {"s: {method: affinity, features: [items], neighbours: 1, max_deviation: 5}", false},
}

// eachMethod runs a check after a first fit. Its users include any subjects.
func eachMethod(t *testing.T, check func(r *rig, spec string, users []feature.User)) {
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			r, users := newRig(t, method.spec), population(1, corners...)
			if out := r.refit(users); !out.Adopted || out.Set.Model("s") == nil {
				t.Fatalf("no first model: %q", out.Notes)
			}
			for _, subject := range r.set.Subjects() {
				users = append(users, feature.User{ID: subject})
			}
			if distinct(r.segments(users)) < 2 {
				t.Fatal("everyone is in one segment")
			}
			check(r, method.spec, users)
		})
	}
}

func TestPlantedGroupsAreFound(t *testing.T) {
	for name, method := range methods {
		if !method.planted {
			continue
		}
		r, users := newRig(t, method.spec), population(1, corners...)
		r.refit(users)
		var found, planted []int32
		for i, id := range r.segments(users) {
			found, planted = append(found, int32(id)), append(planted, int32(users[i].Texts[1][5]))
		}
		if index := cluster.AdjustedRand(found, planted); index < 0.9 {
			t.Errorf("%s: adjusted Rand index %.2f", name, index)
		}
	}
}

func TestSetsRoundTripThroughJSON(t *testing.T) {
	eachMethod(t, func(r *rig, _ string, users []feature.User) {
		before, text := r.segments(users), marshal(r.T, r.set)
		r.set = reread(r.T, r.set)
		if marshal(r.T, r.set) != text || !slices.Equal(r.segments(users), before) {
			r.Error("the Set read back differs")
		}
	})
}

func TestAssignAndWhyDoNotAllocate(t *testing.T) {
	eachMethod(t, func(r *rig, _ string, users []feature.User) {
		a, _ := r.set.Bind(schema, []string{"unknown", "s"})
		current, next := []assign.ID{7, 1}, make([]assign.ID, 2)
		reasons, user := make([]assign.Reason, 0, 3), make([]byte, 0, 64)
		allocations := testing.AllocsPerRun(1, func() {
			for i := range users {
				a.Assign(append(user, users[i].ID...), &users[i].Values, current, next)
				a.Why(reasons, 1, &users[i].Values, current[1], next[1])
			}
		})
		if allocations != 0 || next[0] != 0 {
			r.Errorf("%v allocations; the slot with no model has %q", allocations, next[0])
		}
	})
}

func TestEveryMoveHasAReason(t *testing.T) {
	eachMethod(t, func(r *rig, _ string, users []feature.User) {
		a, _ := r.set.Bind(schema, []string{"s"})
		for i := 0; i < len(users) && r.set.Subjects() == nil; i++ {
			for _, from := range []assign.ID{0, 1, 999} {
				to := []assign.ID{from}
				if a.Assign(nil, &users[i].Values, to, to); to[0] == from {
					continue
				}
				why := a.Why(nil, 0, &users[i].Values, from, to[0])
				if len(why) == 0 || math.IsNaN(why[0].Value) || math.IsNaN(why[0].From) != (from != 1) {
					r.Fatalf("%s moved from %q to %q because %v", users[i].ID, from, to[0], why)
				}
			}
		}
	})
}

func TestThreadsDoNotMatter(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for name, method := range methods {
		var sets []string
		for _, threads := range []int{1, 8} {
			runtime.GOMAXPROCS(threads)
			r := newRig(t, method.spec)
			r.refit(population(1, corners...))
			r.step(population(2, blob{12, 11, 500, 0}, corners[1], corners[2]))
			sets = append(sets, marshal(t, r.set)+marshal(t, r.log))
		}
		if sets[0] != sets[1] {
			t.Errorf("%s: the models differ between 1 and 8 threads", name)
		}
	}
}

func TestUnchangedUsersChangeNothing(t *testing.T) {
	eachMethod(t, func(r *rig, spec string, users []feature.User) {
		for seed := range uint64(3) {
			if out := r.step(users); out.Changed || out.Adopted || len(out.Announcements) > 0 {
				r.Fatalf("seed %d: changed %v, announced %v", seed, out.Changed, out.Announcements)
			}
			r.restart(spec, seed+2)
		}
	})
}

func TestAnotherSampleOfTheSameUsersMovesNobody(t *testing.T) {
	eachMethod(t, func(r *rig, spec string, users []feature.User) {
		before, names := r.segments(users), r.names()
		for seed := range uint64(3) {
			r.restart(spec, seed+2)
			r.step(slices.Delete(slices.Clone(users), 100*int(seed), 100*int(seed)+10))
			if !slices.Equal(r.segments(users, before...), before) || !reflect.DeepEqual(r.names(), names) {
				r.Fatalf("seed %d: users moved, or the names went from %q to %q", seed, names, r.names())
			}
		}
	})
}

func TestInactiveUsersHaveNoSegment(t *testing.T) {
	eachMethod(t, func(r *rig, _ string, users []feature.User) {
		users[0].Active = false
		if id := r.segments(users[:1], 1)[0]; id != 0 {
			r.Errorf("got %s", id)
		}
	})
}

func TestExtremeValuesGiveAValidModel(t *testing.T) {
	for name, method := range methods {
		t.Run(name, func(t *testing.T) {
			r, users := newRig(t, method.spec), population(1, corners...)
			const largest = math.MaxFloat64
			for i, x := range []float64{largest, largest, -largest, math.SmallestNonzeroFloat64, math.NaN()} {
				users[5*i].Numbers[0] = x
			}
			users[1].Vectors[0], users[2].Vectors[0][0].Value = nil, 1e30
			r.refit(users)
			if out := r.step(users[1:]); r.set.Model("s") == nil && len(out.Notes) == 0 {
				t.Error("neither a model nor a reason")
			}
		})
	}
}
