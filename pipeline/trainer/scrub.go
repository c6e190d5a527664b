package trainer

import (
	"context"
	"encoding/json"
	"slices"

	"shoal/pipeline/control"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/state"
)

// scrubModels takes newly forgotten users out of every kept model set. A classifier lists the users most worth
// labelling, and a pinned or earlier set would otherwise go on naming them.
func (t *trainer) scrubModels(ctx context.Context) error {
	ledger := t.feed.Current().Ledger
	var forgotten *fold.Erasures
	for _, erasure := range slices.Backward(ledger.Obeyed(t.generation.Entry)) {
		if erasure.Offset < t.control.Scrubbed {
			break
		}
		forgotten = forgotten.Add(erasure.Erasure)
	}
	if forgotten == nil {
		return nil
	}
	for i := range t.control.Models {
		if err := t.scrubSet(ctx, i, forgotten); err != nil {
			return err
		}
	}
	t.control.Scrubbed = ledger.ErasedTo
	return nil
}

func (t *trainer) scrubSet(ctx context.Context, i int, forgotten *fold.Erasures) error {
	set, err := control.Get(ctx, t.retry, "read the models", func(ctx context.Context) (*assign.Set, error) {
		return control.ReadSet(ctx, t.generation.Keys, t.control.Models[i])
	})
	if err != nil || set == nil || !removeUsers(set, forgotten) {
		return err
	}
	stored, err := json.Marshal(set)
	if err != nil {
		return err
	}
	t.control.Models = slices.Clone(t.control.Models) // snapshots share the stored list
	t.control.Models[i].Digest = state.Digest(stored)
	t.control.Refit.Settings = "" // the report may have the list too
	if i == 0 {
		t.set = set
		t.learner.Resume(set, nil)
		t.newEpoch()
	}
	return t.save(ctx, stored, nil)
}

func removeUsers(set *assign.Set, forgotten *fold.Erasures) (changed bool) {
	isForgotten := func(user string) bool { return forgotten.Cutoff([]byte(user)) != aggregate.NoTime }
	for _, model := range set.Models {
		for _, part := range model.Parts {
			if part.Classifier != nil && slices.ContainsFunc(part.Classifier.ToLabel, isForgotten) {
				part.Classifier.ToLabel = slices.DeleteFunc(part.Classifier.ToLabel, isForgotten)
				changed = true
			}
		}
	}
	return changed
}
