package query

import (
	"context"
	"strings"

	"shoal/stages/assign"
	"shoal/stages/method"
	"shoal/state"
)

// Segmentation lists a segmentation's segments. It has none while it waits for a model.
type Segmentation struct {
	Name     string    `json:"name"`
	Method   string    `json:"method"`
	Segments []Segment `json:"segments"`
	// ToLabel lists the users whom a classifier would gain most from having labelled.
	ToLabel []string `json:"to_label,omitempty"`
}

// Segment is one segment and its size.
type Segment struct {
	ID   assign.ID `json:"id"`
	Name string    `json:"name"`
	Size int64     `json:"size"`
}

// Segmentations lists the segments and their sizes, from Redis alone.
func (v *View) Segmentations(ctx context.Context) ([]Segmentation, error) {
	shards, err := v.generation.Keys.Progress(ctx)
	if err != nil {
		return nil, err
	}
	var s Status
	v.describeSegments(&s, state.Sizes(shards, v.Generation.Slots))
	return s.Segmentations, nil
}

func (v *View) describeSegments(s *Status, sizes map[string]map[assign.ID]int64) {
	for _, described := range v.Generation.Spec.Segmentations {
		entry := Segmentation{Name: described.Name, Method: described.Method, Segments: []Segment{}}
		if model := v.Set().Model(described.Name); model != nil {
			for _, segment := range model.Segments {
				entry.Segments = append(entry.Segments, Segment{segment.ID, segment.Name, sizes[entry.Name][segment.ID]})
			}
			for _, part := range model.Parts {
				if part.Classifier != nil {
					entry.ToLabel = append(entry.ToLabel, part.Classifier.ToLabel...)
					for _, alarm := range part.Classifier.Alarms {
						s.Alarms = append(s.Alarms, entry.Name+": "+alarm.Message)
					}
				}
			}
		}
		for _, note := range v.snapshot.Control.Notes {
			waits := len(entry.Segments) == 0 && strings.HasPrefix(note, entry.Name+": ")
			if waits && strings.Contains(note, method.AlarmNote) {
				s.Alarms = append(s.Alarms, note)
			}
		}
		s.Segmentations = append(s.Segmentations, entry)
	}
	for _, m := range v.Set().Predictors() {
		for _, alarm := range m.Report.Alarms {
			s.Alarms = append(s.Alarms, m.Name+": "+alarm.Message)
		}
	}
}
