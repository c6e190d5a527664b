// Package survey owns the way from a population to its models and its report: fit the predictions, draw a sample,
// learn from it, and describe it. The trainer drives it over Redis, and file mode over memory.
package survey

import (
	"context"

	"shoal/internal/spec"
	"shoal/internal/wire"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

// Population is where the users are kept.
type Population interface {
	// FitPredictions replaces the models that give Sample and Examples their predictions.
	FitPredictions(ctx context.Context) (notes []string, err error)
	Sample(ctx context.Context) (Sample, error)
	// Examples returns the labelled users, each as they were when labelled.
	Examples(ctx context.Context) ([]feature.Example, error)
}

// Sample is the active users of the standard sample.
type Sample struct {
	Users []feature.User
	// Segments are by user, and then by slot.
	Segments [][]assign.ID
	// Rows counts the inactive users too.
	Rows int
}

// Fit learns the segmentations.
type Fit func(ctx context.Context, users []feature.User, examples []feature.Example) (learn.Outcome, error)

// Survey follows one population from each report to the next.
type Survey struct {
	Spec   *spec.Spec
	Schema feature.Schema
	Slots  []string
	// Sample is the one last drawn.
	Sample Sample
	// Previous is what stability is measured against, or nil.
	Previous *describe.Snapshot
}

// Refit draws a new sample and learns from it. The predictions come first, so that segmentations are fitted to the
// new ones. With no fit, as when the models are given, the outcome has only notes.
func (s *Survey) Refit(ctx context.Context, population Population, fit Fit) (learn.Outcome, error) {
	notes, err := population.FitPredictions(ctx)
	if err != nil {
		return learn.Outcome{}, err
	}
	s.Sample, err = population.Sample(ctx)
	if err != nil || fit == nil {
		return learn.Outcome{Notes: notes}, err
	}
	examples, err := population.Examples(ctx)
	if err != nil {
		return learn.Outcome{}, err
	}
	outcome, err := fit(ctx, s.Sample.Users, examples)
	outcome.Notes = append(notes, outcome.Notes...)
	return outcome, err
}

// Assign moves the sampled users to where the set will have put them once a sweep at the given time has passed.
// A user whose move must wait stays where they are.
func (s *Survey) Assign(set *assign.Set, at int64) error {
	assigner, err := set.Bind(s.Schema, s.Slots)
	if err != nil {
		return err
	}
	pending := make([]assign.Pending, len(s.Slots))
	for i, segments := range s.Sample.Segments {
		user := &s.Sample.Users[i]
		clear(pending)
		assigner.Settle(wire.View(user.ID), &user.Values, at, segments, pending, segments)
	}
	return nil
}

// Input is what a report of the sample is made from, with a population of nobody. The caller then counts the users,
// or calls Estimate.
func (s *Survey) Input(set *assign.Set, at int64, notes []string) describe.Input {
	sizes := map[string]map[assign.ID]int64{}
	for _, slot := range s.Slots {
		sizes[slot] = map[assign.ID]int64{}
	}
	return describe.Input{
		Spec:     s.Spec,
		Schema:   s.Schema,
		Set:      set,
		Slots:    s.Slots,
		Users:    s.Sample.Users,
		Segments: s.Sample.Segments,
		Sizes:    sizes,
		At:       at,
		Notes:    notes,
		Previous: s.Previous,
	}
}

// Estimate fills in the segments' sizes by scaling the sample up to a population.
func Estimate(in *describe.Input, population int64) {
	in.Population = population
	for _, segments := range in.Segments {
		for slot, id := range segments {
			if id != 0 {
				in.Sizes[in.Slots[slot]][id]++
			}
		}
	}
	for _, sizes := range in.Sizes {
		for id, n := range sizes {
			sizes[id] = n * population / int64(len(in.Users))
		}
	}
}

// Report describes the input, and remembers it for the next report's stability. It lets go of the sample.
func (s *Survey) Report(in describe.Input) *describe.Report {
	var report *describe.Report
	report, s.Previous = describe.Describe(in)
	s.Sample = Sample{}
	return report
}
