package trainer

import (
	"context"
	"encoding/json"
	"time"

	"shoal/stages/learn"
	"shoal/state"
)

// So many of the latest model sets are kept for `pin`, and so many refits besides.
const keptModels, keptRefits = 3, 5

// adopt announces a new model set and only then lets the workers have it, so that no change cites an unknown segment.
func (t *trainer) adopt(ctx context.Context, outcome learn.Outcome) error {
	if !outcome.Changed {
		return nil
	}
	if t.generation.Live || t.hasLiveIDs() {
		if err := t.announce(ctx, outcome.Announcements); err != nil {
			return err
		}
	}
	stored, err := json.Marshal(outcome.Set)
	if err != nil {
		return err
	}
	models := []state.ModelRef{{
		Number:   outcome.Set.Number,
		Digest:   state.Digest(stored),
		At:       time.Now().UTC(),
		Refitted: outcome.Adopted,
	}}
	for i, ref := range t.control.Models {
		if i+1 < keptModels || ref.Refitted && len(models) < keptModels+keptRefits {
			models = append(models, ref)
		}
	}
	t.set = outcome.Set
	t.control.Models = models
	t.newEpoch()
	if outcome.Adopted {
		t.control.Urgent = t.control.Epoch
	}
	return t.save(ctx, stored, nil)
}

// save stores the control, with a new model set and report unless they are nil.
func (t *trainer) save(ctx context.Context, model, report []byte) error {
	before := t.control.Revision
	err := t.retry.Do(ctx, "save the models", func() error {
		return t.generation.Keys.SaveControl(ctx, t.owner, t.generation.Term, &t.control, model, report)
	})
	if err != nil || t.control.Revision == before {
		return err
	}
	return t.feed.Refresh(ctx)
}
