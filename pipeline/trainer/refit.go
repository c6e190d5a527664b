package trainer

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/stages/feature"
	"shoal/stages/learn"
	"shoal/stages/survey"
	"shoal/state"
)

// A refit comes early when the population has grown by these factors since the last: the first
// when someone is waiting, and the second in any case.
const awaitedGrowth, refitGrowth = 1.05, 1.5

// settings is a digest of what a refit depends on besides the users.
func (t *trainer) settings() string {
	s := t.generation.Spec
	parts := []any{s.Segmentations, s.Report, s.Seed, t.control.Pinned}
	if len(s.Predictions) > 0 {
		parts = append(parts, s.Predictions)
	}
	settings, _ := json.Marshal(parts) // a Spec always marshals
	return state.Digest(settings)
}

// refitDue is true every interval, and sooner when the last refit saw too little of what there is now.
func (t *trainer) refitDue(now state.Census, asked bool) bool {
	last := t.control.Refit
	if last.Settings != t.settings() {
		return true
	}
	if now == last.Census {
		return false
	}
	modelMissing := t.set == nil || len(t.set.Models) < len(t.generation.Spec.Segmentations)
	// Any event may be part of a past example, or complete a day of outcomes.
	looksBack := now.Labels > 0 || len(t.generation.Spec.Predictions) > 0
	if asked && (grown(last.Census, now, awaitedGrowth) || looksBack || modelMissing) {
		return true
	}
	return grown(last.Census, now, refitGrowth) || time.Since(last.At) >= t.generation.Spec.Interval
}

func grown(before, after state.Census, factor float64) bool {
	return float64(after.Rows) > factor*float64(before.Rows) ||
		float64(after.Labels) > factor*float64(before.Labels) ||
		float64(after.Events) > factor*factor*float64(before.Events)
}

func (t *trainer) refit(ctx context.Context, census state.Census) error {
	began := time.Now()
	outcome, err := t.survey.Refit(ctx, storedUsers{trainer: t, labelled: census.Labels > 0 && !t.control.Pinned}, t.fit)
	if err != nil {
		return err
	}
	sampled := len(t.survey.Sample.Users)
	for _, topic := range t.generation.AbsentTopics() {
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
	report, err := t.describe(ctx, census)
	if err != nil {
		return err
	}
	t.control.Refit = state.Refit{Census: census, At: began, Settings: t.settings()}
	t.log.Info("refitted",
		zap.Int("users", sampled), zap.Bool("adopted", outcome.Adopted),
		zap.Int("model", t.control.Model().Number), zap.Duration("took", time.Since(began)))
	return t.save(ctx, nil, report)
}

func (t *trainer) fit(ctx context.Context, users []feature.User, examples []feature.Example) (learn.Outcome, error) {
	if t.control.Pinned {
		return learn.Outcome{Set: t.set, Notes: []string{"the models are pinned"}}, nil
	}
	return t.learner.RefitContext(ctx, users, examples, t.now())
}

// describe reports on the sample as the current models will leave it once the sweep has passed.
func (t *trainer) describe(ctx context.Context, census state.Census) ([]byte, error) {
	if err := t.survey.Assign(t.set, t.now()); err != nil {
		return nil, err
	}
	in := t.survey.Input(t.set, t.now(), t.control.Notes)
	survey.Estimate(&in, census.Population(t.survey.Sample.Rows, len(in.Users)))
	movement, err := t.recordMovement(ctx, in)
	if err != nil {
		return nil, err
	}
	report := t.survey.Report(in)
	report.Movement = movement
	return json.Marshal(report)
}
