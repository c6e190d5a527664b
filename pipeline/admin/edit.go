package admin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/lookups"
	"shoal/stages/aggregate"
	"shoal/state"
)

// adoptSpec applies an edit that leaves the rows readable, and refuses any other.
func (a *Admin) adoptSpec(c *state.Catalog, plan *aggregate.Plan) error {
	s, live := plan.Spec(), c.Generations[c.Live]
	if err := checkShards(live, s); err != nil || sameSpec(live.Spec, s) {
		return err
	}
	for _, g := range c.Generations {
		if sameSpec(g.Spec, s) {
			// A process from before a promotion, or one deployed ahead of it, must not edit the live generation.
			a.Log.Warn("this spec is that of a generation which is not live; serving every generation from its stored spec",
				zap.String("generation", g.Name), zap.String("live", c.Live))
			return nil
		}
	}
	stored, err := aggregate.Compile(live.Spec.WithoutLookupTables())
	if err != nil {
		return err
	}
	edited, err := aggregate.Compile(s.WithoutLookupTables())
	if err != nil {
		return err
	}
	if stored.Fingerprint() != edited.Fingerprint() {
		return control.ReplayAndPromote.Errorf(
			"the sources, features or timezone differ from those of the live generation, %s, so the rows must be rebuilt",
			c.Live)
	}
	for _, field := range lookups.Edit(c, s) {
		a.Log.Info("a lookup's table has been edited; it applies to the records not yet read", zap.String("field", field))
	}
	if sameSpec(live.Spec, s) {
		return nil
	}
	a.Log.Info("the segmentations have been edited; refitting in place")
	live.Spec = s
	live.Slots = withSlots(live.Slots, s)
	live.Edition++
	return nil
}

// withSlots adds the spec's new segmentations after those that rows already hold.
func withSlots(slots []string, s *spec.Spec) []string {
	for _, segmentation := range s.Segmentations {
		if !slices.Contains(slots, segmentation.Name) {
			slots = append(slots, segmentation.Name)
		}
	}
	return slots
}

func checkShards(live *state.Generation, s *spec.Spec) error {
	if live.Spec.Shards == s.Shards {
		return nil
	}
	return fmt.Errorf("pipeline %s has %d shards, which is fixed for its life; set `shards: %[2]d`, or use another name",
		s.Name, live.Spec.Shards)
}

func sameSpec(a, b *spec.Spec) bool {
	first, _ := json.Marshal(a) // a Spec always marshals
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
