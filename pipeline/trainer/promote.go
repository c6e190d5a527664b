package trainer

import (
	"context"

	"shoal/pipeline/control"
	"shoal/pipeline/query"
	"shoal/stages/compare"
	"shoal/stages/learn"
	"shoal/state"
)

// hasLiveIDs reports that a promotion in this term has given the candidate's segments their live ids.
func (t *trainer) hasLiveIDs() bool { return t.control.Matched > t.generation.Term }

// stillPromoting reports that the catalog wants the promotion which this trainer was started for.
func (t *trainer) stillPromoting(c *state.Catalog) bool {
	return c.Term == t.generation.Term && c.Promoting == t.generation.Entry.Name
}

// promote runs after a barrier. Each step can be repeated, so the next trainer may start it over.
func (t *trainer) promote(ctx context.Context) error {
	catalog, err := t.catalog.Read(ctx)
	if err != nil {
		return err
	}
	if !t.stillPromoting(catalog) {
		return control.ErrCatalogChanged
	}
	live, err := control.OpenGeneration(t.catalog.Store, catalog, catalog.Generations[catalog.Live])
	if err != nil {
		return err
	}
	if !t.hasLiveIDs() {
		if err := t.matchIDs(ctx, live); err != nil {
			return err
		}
	}
	if err := t.sweepNow(ctx); err != nil {
		return err
	}
	if err := t.inheritHistory(ctx, live); err != nil {
		return err
	}
	for index := range live.Spec.Shards {
		seal := func() error { return live.Keys.Shard(index).Seal(ctx, live.Term) }
		if err := t.retry.Do(ctx, "seal a shard", seal); err != nil {
			return err
		}
	}
	_, err = t.catalog.Edit(ctx, func(c *state.Catalog) error {
		if t.stillPromoting(c) {
			c.Supersede(state.SpecDigest(c.Generations[c.Live].Spec), t.generation.Spec)
			c.Promoted = c.Edited
			c.Live = c.Promoting
			c.Promoting = ""
			c.Term++
			t.log.Info("promoted")
		}
		return nil
	})
	return err
}

// matchIDs gives the candidate's segments the live ids that their members have, and new ones to the rest.
func (t *trainer) matchIDs(ctx context.Context, live *control.Generation) error {
	// The live trainer must mint no id from here on.
	freeze := func() error { return live.Keys.Freeze(ctx, live.Term) }
	if err := t.retry.Do(ctx, "stop the live trainer", freeze); err != nil {
		return err
	}
	frozen, err := t.readSnapshot(ctx, live.Keys)
	if err != nil {
		return err
	}
	if err := t.followFrozen(ctx, live.Entry, frozen); err != nil {
		return err
	}
	announced, err := t.readAnnouncements(ctx)
	if err != nil {
		return err
	}
	if err := t.sweepNow(ctx); err != nil {
		return err
	}
	diff, err := control.Get(ctx, t.retry, "compare the generations", t.diffFromLive)
	if err != nil {
		return err
	}
	t.learner, err = learn.New(t.generation.Spec, t.generation.Plan.Schema())
	if err != nil {
		return err
	}
	t.learner.Resume(frozen.Set, announced.lastIDs())
	t.keepCarriedIDs(live.Entry, diff.Pairings())
	outcome, _ := t.learner.Promote(t.set, diff.Pairings(), t.now())
	outcome.Adopted = true
	t.control.Matched = t.generation.Term + 1
	if err := t.adopt(ctx, outcome); err != nil {
		return err
	}
	t.control.Refit.Settings = "" // the report still has the provisional ids
	return t.save(ctx, nil, nil)
}

// sweepNow returns once every row has the segments that the current models give.
func (t *trainer) sweepNow(ctx context.Context) error {
	t.control.Urgent = t.control.Epoch
	if err := t.save(ctx, nil, nil); err != nil {
		return err
	}
	swept := func(_ int, shard *state.Progress) bool { return shard.SweptAt(t.control.Urgent) }
	return control.AwaitShards(ctx, t.retry, t.generation.Keys, swept, nil)
}

// diffFromLive makes the very comparison that `shoal diff` shows, so that a promotion does what its preview said.
func (t *trainer) diffFromLive(ctx context.Context) (*compare.Diff, error) {
	reader := &query.Reader{Pipeline: t.generation.Pipeline, Store: t.catalog.Store, Kafka: t.kafka}
	live, err := reader.View(ctx, "")
	if err != nil {
		return nil, err
	}
	candidate, err := reader.View(ctx, t.generation.Entry.Name)
	if err != nil {
		return nil, err
	}
	return live.Diff(ctx, candidate)
}
