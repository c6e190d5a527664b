package describe_test

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
)

func tiers(names ...string) *assign.Model {
	model := &assign.Model{Segmentation: "tier", Parts: []*assign.Part{{}}}
	for i, name := range names {
		model.Segments = append(model.Segments, assign.Segment{ID: assign.ID(i + 1), Name: name})
	}
	return model
}

// sampleOf stands for a population of scale users for each one given.
func sampleOf(previous *describe.Snapshot, scale int64, segments map[string]assign.ID) describe.Input {
	in := describe.Input{
		Spec:       &spec.Spec{},
		Set:        &assign.Set{Models: []*assign.Model{tiers("low", "high")}},
		Slots:      []string{"tier"},
		Sizes:      map[string]map[assign.ID]int64{"tier": {}},
		Population: scale * int64(len(segments)),
		Previous:   previous,
	}
	for user, id := range segments {
		in.Users = append(in.Users, feature.User{ID: user})
		in.Segments = append(in.Segments, []assign.ID{id})
		in.Sizes["tier"][id] += scale
	}
	return in
}

func TestSampledMovementCountsJoinersMoversAndLeavers(t *testing.T) {
	for scale, want := range map[int64][]describe.Move{
		1: {{From: 0, To: 1, Users: 2}, {From: 1, To: 0, Users: 1}, {From: 1, To: 2, Users: 1}},
		// A sample cannot tell a joiner from a user who is drawn for the first time.
		10: {{From: 0, To: 1, Users: 10}, {From: 1, To: 2, Users: 10}},
	} {
		all := describe.Movements{}
		before := sampleOf(nil, scale, map[string]assign.ID{"stays": 2, "rises": 1, "leaves": 1})
		all.AddSampled(before)
		now := map[string]assign.ID{"stays": 2, "rises": 2, "joins": 1, "joins too": 1}
		all.AddSampled(sampleOf(describe.Remember(before), scale, now))
		restarted := sampleOf(nil, scale, now)
		restarted.At = time.Hour.Microseconds()
		all.AddSampled(restarted)
		all.AddSampled(restarted) // with the clock standing still

		steps := all["tier"].Steps
		if !slices.Equal(steps[1].Moves, want) || steps[1].Estimated != (scale > 1) {
			t.Errorf("at a scale of %d: %+v", scale, steps[1])
		}
		if gaps := fmt.Sprint(steps[0].Gap, steps[1].Gap, steps[2].Gap); gaps != "false false true" || len(steps) != 3 {
			t.Errorf("%d steps, with the gaps %s", len(steps), gaps)
		}
	}
}

func TestLongMovementLosesDatesButNoMoves(t *testing.T) {
	const days = 1000
	day := (24 * time.Hour).Microseconds()
	all := describe.Movements{}
	all.AddCounted(tiers("low", "high", "brief"), time.UnixMicro(0), describe.MoveCounts{{To: 3}: 1})
	for i := range int64(days) {
		all.AddCounted(tiers("low", "high"), time.UnixMicro((i+1)*day), describe.MoveCounts{{To: 1}: 3, {From: 1, To: 2}: 1})
	}

	m := all["tier"]
	moved := 0
	for _, step := range m.Steps {
		for _, move := range step.Moves {
			moved += move.Users
		}
	}
	first, last := m.Steps[0], m.Steps[len(m.Steps)-1]
	if len(m.Steps) != 120 || moved != 4*days || first.At.Unix() != 0 {
		t.Errorf("%d steps from %v hold %d moves", len(m.Steps), first.At, moved)
	}
	if want := (map[assign.ID]int64{1: 2 * days, 2: days, 3: 1}); !maps.Equal(last.Sizes, want) {
		t.Errorf("the last sizes are %v", last.Sizes)
	}
	if latest := last.At.Sub(m.Steps[len(m.Steps)-2].At); latest > 48*time.Hour {
		t.Errorf("the latest step covers %v", latest)
	}
	if m.Names[3] != "brief" {
		t.Errorf("a retired segment has lost its name: %v", m.Names)
	}
}
