package learn

import (
	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// track is one segmentation, with what the learner keeps for it between calls.
type track struct {
	*method.Plan
	method method.Method
	// features are the spec's, by name.
	features map[string]*spec.Feature
	// followers are by value of split_by.
	followers map[string]method.Follower
	// refitted is false until the first Refit with this spec.
	refitted bool
}

func newTrack(s *spec.Spec, g *spec.Segmentation, schema feature.Schema) (*track, error) {
	plan, itsMethod, err := method.NewPlan(s, g, schema)
	if err != nil {
		return nil, err
	}
	t := &track{Plan: plan, method: itsMethod, followers: map[string]method.Follower{}}
	t.features = map[string]*spec.Feature{}
	for _, f := range s.Features {
		t.features[f.Name] = f
	}
	return t, nil
}
