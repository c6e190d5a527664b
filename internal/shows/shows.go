// Package shows answers questions about shows and ads from an affinity model, whether that was fitted to files
// or belongs to a running pipeline.
package shows

import (
	"context"
	"fmt"

	"shoal/internal/batch"
	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// Segmentation returns the affinity segmentation with the given name, or the first if the name is empty.
func Segmentation(s *spec.Spec, name string) (*spec.Segmentation, error) {
	var names []string
	for _, g := range s.Segmentations {
		if g.Method != spec.MethodAffinity {
			continue
		}
		if name == "" || name == g.Name {
			return g, nil
		}
		names = append(names, g.Name)
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no segmentation with `method: affinity`; the ads preset shows one", s.Name)
	}
	return nil, fmt.Errorf("unknown affinity segmentation %q%s", name, spec.Hint(name, names))
}

// Source is where the model and the ads' features come from.
type Source struct {
	Segmentation *spec.Segmentation
	Set          *assign.Set
	Schema       feature.Schema
	// Ad returns an ad's features, or nil if it is unknown.
	Ad func(id string) (*feature.Values, error)
}

// Fit fits only the one segmentation to a job's files. It also returns lines that say what became of the input.
func Fit(ctx context.Context, job files.Job, g *spec.Segmentation) (source Source, notes []string, err error) {
	alone := *job.Spec
	alone.Segmentations = []*spec.Segmentation{g}
	job.Spec = &alone
	run, err := batch.Events(ctx, batch.Job{Job: job})
	if err != nil {
		return Source{}, nil, err
	}
	source = Source{Segmentation: g, Set: run.Set, Schema: run.Schema, Ad: run.User}
	return source, append(run.Tally.Lines(), run.Notes...), nil
}

// ModelWith returns the affinity model, if it has the show.
func (s Source) ModelWith(show string) (*affinity.Model, error) {
	part := s.Set.Model(s.Segmentation.Name).Part("")
	if part == nil || part.Affinity == nil {
		return nil, fmt.Errorf("%s has no model yet; it needs ads that ran on several shows", s.Segmentation.Name)
	}
	model := part.Affinity
	if _, ok := model.Find(show); ok {
		return model, nil
	}
	if model.LeftOut > 0 {
		return nil, fmt.Errorf("show %q is not among the %d with the most ads, which are all that a model holds",
			show, affinity.MaxShows)
	}
	return nil, fmt.Errorf("unknown show %q%s", show, summary.Text(spec.Hint(show, model.Names())))
}

// Predict says how an ad will fare on a show.
func (s Source) Predict(ad, show string) (affinity.Prediction, error) {
	model, err := s.ModelWith(show)
	if err != nil {
		return affinity.Prediction{}, err
	}
	values, err := s.Ad(ad)
	if err != nil {
		return affinity.Prediction{}, err
	}
	column, ok := s.Schema.Find(s.Segmentation.Features[0])
	if values == nil || !ok || column.Kind != feature.Vector || len(values.Vectors[column.Index]) == 0 {
		err := fmt.Errorf("ad %q has run on no show, so there is nothing to predict from; check its id", ad)
		return affinity.Prediction{}, err
	}
	prediction, _ := model.Predict(values.Vectors[column.Index], show)
	return prediction, nil
}
