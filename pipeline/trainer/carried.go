package trainer

import (
	"context"
	"slices"

	"shoal/pipeline/control"
	"shoal/stages/learn"
	"shoal/state"
)

// A candidate that carries rows over does not learn the segmentations that its edit leaves alone. It takes their
// models from the generation that it was copied from, so that a promotion moves nobody in them.

// carriedSegmentations lists those that were carried over and have not been edited since.
func (t *trainer) carriedSegmentations() []string {
	carried := t.generation.Entry.Carry
	if carried == nil {
		return nil
	}
	unaffected := t.learner.Unaffected(carried.Spec, carried.Unchanged)
	return slices.DeleteFunc(unaffected, func(name string) bool { return !slices.Contains(carried.Segmentations, name) })
}

// holdCarried decides which models this cycle must not learn, and brings a candidate's up to date.
func (t *trainer) holdCarried(ctx context.Context) error {
	carried := t.generation.Entry.Carry
	if carried == nil {
		return nil
	}
	t.learner.Hold(nil)
	if t.generation.Live || t.hasLiveIDs() {
		// The refit that follows a promotion is only for the report.
		if t.control.Refit.Settings == "" {
			t.learner.Hold(t.carriedSegmentations())
		}
		return nil
	}
	if t.generation.LiveEntry.Name != carried.From {
		return nil
	}
	leader, err := control.Get(ctx, t.retry, "read the live models", func(ctx context.Context) (*control.Snapshot, error) {
		return control.ReadSnapshot(ctx, t.catalog.Store.Keyspace(t.generation.LiveEntry), t.leader)
	})
	if err != nil {
		return err
	}
	t.leader = leader
	return t.follow(ctx, leader)
}

func (t *trainer) follow(ctx context.Context, leader *control.Snapshot) error {
	t.learner.Hold(t.carriedSegmentations())
	return t.adopt(ctx, t.learner.Follow(leader.Set, t.now()))
}

// followFrozen takes the live models for the last time, once they can no longer change.
func (t *trainer) followFrozen(ctx context.Context, live *state.Generation, frozen *control.Snapshot) error {
	if carried := t.generation.Entry.Carry; carried == nil || carried.From != live.Name {
		return nil
	}
	return t.follow(ctx, frozen)
}

// keepCarriedIDs pairs each carried segment with itself, even if it has no members to be matched by.
func (t *trainer) keepCarriedIDs(live *state.Generation, pairings map[string]learn.Pairing) {
	for _, name := range t.carriedSegmentations() {
		if model := t.set.Model(name); model != nil && t.generation.Entry.Carry.From == live.Name {
			pairings[name] = learn.SameIDs(model)
		}
	}
}
