package admin

import (
	"context"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/lookups"
	"shoal/stages/aggregate"
	"shoal/state"
)

// adoptSpec is what starting a process does to the catalog. It applies only a spec that is new to the pipeline,
// so that an old process which restarts in a rollout cannot undo an edit or a promotion.
func (a *Admin) adoptSpec(ctx context.Context, c *state.Catalog, plan *aggregate.Plan) error {
	s := plan.Spec()
	if sameSpec(c.Generations[c.Live].Spec, s) {
		return nil
	}
	if slices.Contains(c.Superseded, state.SpecDigest(s)) {
		a.Log.Warn("this spec has been superseded, so this process serves the current one; `shoal apply` would go back to it")
		return nil
	}
	for _, g := range c.Generations {
		if sameSpec(g.Spec, s) {
			a.Log.Warn("this spec is that of a generation which is not live; serving every generation from its stored spec",
				zap.String("generation", g.Name), zap.String("live", c.Live))
			return nil
		}
	}
	return a.editLive(ctx, c, plan)
}

// CheckSpec refuses a spec that is no generation's, and cannot be applied to the live one. It changes nothing.
func CheckSpec(c *state.Catalog, plan *aggregate.Plan) error {
	for _, g := range c.Generations {
		if sameSpec(g.Spec, plan.Spec()) {
			return nil
		}
	}
	return checkEdit(c.Generations[c.Live], plan)
}

// PreviewApply says in a line each what Apply would change, or refuses as Apply would.
func (a *Admin) PreviewApply(ctx context.Context, s *spec.Spec) ([]string, error) {
	plan, err := Compile(s)
	if err != nil {
		return nil, err
	}
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	live := catalog.Generations[catalog.Live]
	if err := checkEdit(live, plan); err != nil {
		return nil, err
	}
	if err := a.checkLateSuccession(ctx, catalog, s); err != nil {
		return nil, err
	}
	changes := describeEdit(live.Spec, s)
	decided, _, err := a.Store.Keyspace(live).Control(ctx)
	if err == nil && decided.Pinned && len(changes) > 0 {
		changes = append(changes, "the models are pinned, so no segmentation changes until `shoal unpin`")
	}
	return changes, err
}

// Apply makes a spec the live generation's, even if it has been superseded. Wait returns once it has taken effect.
func (a *Admin) Apply(ctx context.Context, s *spec.Spec) error {
	plan, err := Compile(s)
	if err != nil {
		return err
	}
	if err := a.lookups().Publish(ctx); err != nil {
		return err
	}
	memo, err := a.readMemo(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	_, err = a.editGeneration(ctx, "", func(c *state.Catalog, live *state.Generation) error {
		if memo.NeedsMergeInto(c) && !memo.HasPromotionLostBy(c) { // that is for a start to accept
			memo.MergeInto(c)
		}
		if sameSpec(live.Spec, s) {
			return nil
		}
		return a.editLive(ctx, c, plan)
	})
	if err != nil {
		return err
	}
	return a.lookups().Publish(ctx)
}

func (a *Admin) editLive(ctx context.Context, c *state.Catalog, plan *aggregate.Plan) error {
	s, live := plan.Spec(), c.Generations[c.Live]
	if err := checkEdit(live, plan); err != nil {
		return err
	}
	if err := a.checkLateSuccession(ctx, c, s); err != nil {
		return err
	}
	a.Log.Info("applying an edited spec", zap.Strings("changes", describeEdit(live.Spec, s)))
	c.Supersede(state.SpecDigest(live.Spec), s)
	lookups.Edit(c, s)
	if sameSpec(live.Spec, s) {
		return nil // the roles follow a lookup's table without a restart
	}
	live.Spec = s
	live.Slots = withSlots(live.Slots, s)
	live.Edition++
	return nil
}

// checkEdit refuses an edit that would leave the rows unreadable.
func checkEdit(live *state.Generation, plan *aggregate.Plan) error {
	if err := checkShards(live, plan.Spec()); err != nil {
		return err
	}
	stored, err := aggregate.Compile(live.Spec.WithoutLookupTables())
	if err != nil {
		return err
	}
	edited, err := aggregate.Compile(plan.Spec().WithoutLookupTables())
	if err != nil {
		return err
	}
	if stored.Fingerprint() != edited.Fingerprint() {
		return control.ReplayAndPromote.Errorf(
			"the sources, features or timezone differ from those of the live generation, %s, so the rows must be rebuilt",
			live.Name)
	}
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
	return fmt.Errorf("pipeline %s has %d shards, which is fixed for its life; set `shards: %[2]d`, "+
		"or use another name with `succeeds: %[1]s`", s.Name, live.Spec.Shards)
}

func sameSpec(a, b *spec.Spec) bool { return state.SpecDigest(a) == state.SpecDigest(b) }
