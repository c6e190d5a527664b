package batch

import (
	"context"
	"slices"

	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/panel"
)

// weighWaiting counts the waiting events towards each shard's volume. A live worker counts them as they come, and
// ends with the same panel.
func (s *store) weighWaiting() error {
	if len(s.plan.Predictions()) == 0 {
		return nil
	}
	reader := journalReader{spill: &s.spill}
	for i := range s.subshards {
		for _, event := range reader.all(&s.subshards[i].waiting) {
			s.volumes[i/s.perShard] += int64(s.plan.Footprint(event))
		}
	}
	return reader.err
}

// FitPredictions replaces the models that the store's folders score with.
func (s *store) FitPredictions(ctx context.Context) (notes []string, err error) {
	if len(s.plan.Predictions()) == 0 || s.pinned {
		return nil, nil
	}
	folder := s.newFolder()
	share := folder.PanelShare(slices.Max(s.volumes))
	members := s.members(fold.SamplePanel, func(sample *fold.Sample, p *subshard) {
		for user, row := range p.latestRows {
			if panel.Admits(user, share) {
				sample.Offer(user, row)
			}
		}
	})
	s.predictions, notes, err = folder.FitPredictions(ctx, members, s.predictions)
	return notes, err
}

// Examples returns the labelled users, each as they were when labelled.
func (s *store) Examples(context.Context) ([]feature.Example, error) {
	stored := s.members(fold.SampleExamples, func(sample *fold.Sample, p *subshard) {
		for user, example := range p.examples.All() {
			sample.Offer(user, example)
		}
	})
	members := make([]fold.Member, len(stored))
	for i, m := range stored {
		members[i] = fold.Member{User: m.User, Row: s.subshardOf(m.User).latest(m.User)}
	}
	return s.newFolder().Examples(members, stored)
}
