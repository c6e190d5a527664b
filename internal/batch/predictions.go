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
func (s *store) weighWaiting() {
	if len(s.plan.Predictions()) == 0 {
		return
	}
	for i := range s.parts {
		for _, event := range s.parts[i].waiting.all {
			s.volumes[i/s.perShard] += int64(s.plan.Footprint(event))
		}
	}
}

// fitPredictions replaces the models that the store's folders score with.
func (s *store) fitPredictions(ctx context.Context) (notes []string, err error) {
	if len(s.plan.Predictions()) == 0 {
		return nil, nil
	}
	folder := s.newFolder()
	share := folder.PanelShare(slices.Max(s.volumes))
	members := s.members(fold.SamplePanel, func(sample *fold.Sample, p *part) {
		for user, row := range p.latestRows {
			if panel.Admits(user, share) {
				sample.Offer(user, row)
			}
		}
	})
	s.predictions, notes, err = folder.FitPredictions(ctx, members, s.predictions)
	return notes, err
}

// examples returns the labelled users, each as they were when labelled.
func (s *store) examples() ([]feature.Example, error) {
	stored := s.members(fold.SampleExamples, func(sample *fold.Sample, p *part) {
		for user, example := range p.examples.All() {
			sample.Offer(user, example)
		}
	})
	members := make([]fold.Member, len(stored))
	for i, m := range stored {
		members[i] = fold.Member{User: m.User, Row: s.partOf(m.User).latest(m.User)}
	}
	return s.newFolder().Examples(members, stored)
}
