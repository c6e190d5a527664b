// Package assign holds the set of a pipeline's fitted models, and puts users in their segments. It applies the
// models in order, routes each user to their part, holds moves until they have settled, and says why a user moved.
// It never changes a model.
package assign

import (
	"errors"
	"fmt"
	"slices"

	"shoal/stages/method"
	"shoal/stages/predict"
)

// The contents of a Set. Package method defines them, since the methods make them.
type (
	ID         = method.ID
	Model      = method.Model
	Segment    = method.Segment
	Trait      = method.Trait
	Part       = method.Part
	Density    = method.Density
	Bands      = method.Bands
	Classifier = method.Classifier
	Decision   = method.Decision
	Event      = method.Event
)

// The values of Event.Kind.
const (
	Birth      = method.Birth
	Split      = method.Split
	Merge      = method.Merge
	Retirement = method.Retirement
)

// ParseID reads "s4" or "4".
func ParseID(text string) (ID, error) { return method.ParseID(text) }

// Set is the models of all of a pipeline's segmentations at one time: model.json. It is immutable,
// and its JSON round-trips exactly. Its methods take a nil Set as one with no models.
type Set struct {
	// Number rises with each new Set.
	Number int `json:"number"`
	// At is the pipeline's clock when the Set was made, in microseconds since the Unix epoch.
	At int64 `json:"at"`
	// Models are in the order of the spec. A segmentation that waits or is skipped has none.
	Models []*Model `json:"models"`
	// Predictions are in the order of the spec too. One that waits has no model.
	Predictions []*predict.Model `json:"predictions,omitempty"`
	// LastIDs holds the highest id that each segmentation, present or past, has ever used.
	LastIDs map[string]ID `json:"last_ids,omitempty"`
}

// Model returns a segmentation's model, or nil.
func (s *Set) Model(segmentation string) *Model {
	if s != nil {
		for _, m := range s.Models {
			if m.Segmentation == segmentation {
				return m
			}
		}
	}
	return nil
}

// Predictors returns the models of the predictions.
func (s *Set) Predictors() []*predict.Model {
	if s == nil {
		return nil
	}
	return s.Predictions
}

// Name returns a segment's name, or "" if the Set has no such segment.
func (s *Set) Name(segmentation string, id ID) string {
	if segment := s.Model(segmentation).Segment(id); segment != nil {
		return segment.Name
	}
	return ""
}

// Subjects returns, sorted, the keys that have a segment without being users: an affinity model's shows.
func (s *Set) Subjects() []string {
	if s == nil {
		return nil
	}
	var subjects []string
	for _, m := range s.Models {
		for _, p := range m.Parts {
			for i, subject := range p.Subjects() {
				if p.IDs[i] != 0 {
					subjects = append(subjects, subject)
				}
			}
		}
	}
	slices.Sort(subjects)
	return slices.Compact(subjects)
}

// Check reports whether a Set that was read from a file is safe to use. Bind checks the models that it binds.
func (s *Set) Check() error {
	if s == nil || len(s.Models)+len(s.Predictions) == 0 || slices.Contains(s.Models, nil) {
		return errors.New("it holds no models; give a model.json that segment or export wrote")
	}
	for _, m := range s.Predictions {
		if err := m.Check(); err != nil {
			return fmt.Errorf("the model of a prediction is damaged: %w", err)
		}
	}
	for _, m := range s.Models {
		if s.Model(m.Segmentation) != m {
			return fmt.Errorf("it holds two models of %s", m.Segmentation)
		}
		if err := m.Check(); err != nil {
			return fmt.Errorf("the model of %s is damaged: %w", m.Segmentation, err)
		}
	}
	return nil
}
