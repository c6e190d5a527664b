package pipeline

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/state"
)

func (t *trainer) settings() string {
	settings, _ := json.Marshal([]any{t.Spec.Segmentations, t.Spec.Report, t.Spec.Seed, t.control.Pinned}) // a Spec always marshals
	return state.Digest(settings)
}

// refitDue is true every interval, and sooner when the last refit saw too little of what there is now.
func (t *trainer) refitDue(now state.Census, asked bool) bool {
	last := t.control.Refit
	grown := func(by float64) bool {
		return float64(now.Rows) > by*float64(last.Rows) || float64(now.Labels) > by*float64(last.Labels) || float64(now.Events) > by*by*float64(last.Events)
	}
	switch {
	case last.Settings != t.settings():
		return true
	case now == last.Census:
		return false
	case asked && (grown(1.05) || now.Labels != last.Labels || t.set == nil || len(t.set.Models) < len(t.Spec.Segmentations)):
		return true
	}
	return grown(1.5) || time.Since(last.At) >= t.Spec.Interval
}

func (t *trainer) refit(ctx context.Context, s *survey, now state.Census) error {
	began := time.Now()
	members, err := t.sample(ctx, fold.SampleUsers, rowsOf)
	if err != nil {
		return err
	}
	in := describe.Input{Spec: t.Spec, Schema: t.plan.Schema(), Slots: t.Slots, At: t.at(), Previous: t.snapshot}
	if in.Users, in.Segments, err = t.folder.Users(members); err != nil {
		return err
	}
	outcome := learn.Outcome{Set: t.set, Notes: []string{"the models are pinned"}}
	if !t.control.Pinned {
		var examples []feature.Example
		if now.Labels > 0 {
			if examples, err = t.examples(ctx); err != nil {
				return err
			}
		}
		outcome = t.learner.Refit(in.Users, examples, t.at())
	}
	for _, topic := range t.absentTopics() {
		outcome.Notes = append(outcome.Notes, "labels topic "+topic+" does not exist; it will be read once it does")
	}
	for _, note := range outcome.Notes {
		if !slices.Contains(t.control.Notes, note) {
			t.log.Info(note)
		}
	}
	t.control.Notes = outcome.Notes
	if err := t.adopt(ctx, outcome); err != nil {
		return err
	}

	// The report comes second, so that the workers need not wait for it.
	in.Set, in.Notes, in.Population = t.set, outcome.Notes, population(s.shards, len(members), len(in.Users))
	report, err := t.describe(in)
	if err != nil {
		return err
	}
	t.control.Refit = state.Refit{Census: now, At: began, Settings: t.settings()}
	t.log.Info("refitted", zap.Int("users", len(in.Users)), zap.Bool("adopted", outcome.Adopted), zap.Int("model", t.control.Model().Number), zap.Duration("took", time.Since(began)))
	return t.save(ctx, nil, report)
}

// describe reports on the sample as the current models will leave it once the sweep has passed.
func (t *trainer) describe(in describe.Input) ([]byte, error) {
	assigner, err := t.set.Bind(in.Schema, t.Slots)
	if err != nil {
		return nil, err
	}
	in.Sizes = sizesOf(nil, t.Slots)
	for i, segments := range in.Segments {
		assigner.Assign([]byte(in.Users[i].ID), &in.Users[i].Values, segments, segments)
		for slot, id := range segments {
			if id != 0 {
				in.Sizes[t.Slots[slot]][id]++
			}
		}
	}
	for _, sizes := range in.Sizes {
		for id, n := range sizes {
			sizes[id] = n * in.Population / int64(len(in.Users))
		}
	}
	var report *describe.Report
	report, t.snapshot = describe.Describe(in)
	return json.Marshal(report)
}
