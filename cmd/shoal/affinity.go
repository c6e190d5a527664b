package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"shoal/internal/batch"
	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/pipeline"
	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

func affinityCommands() []*cobra.Command { return []*cobra.Command{similarCommand(), predictCommand()} }

func similarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "similar SHOW [FILE...]", Short: "List the shows most like one, from files or else from the running pipeline",
		Example: `  shoal similar "Evening News" views.csv --preset ads`,
	}
	return affinityCommand(cmd, 1, func(s shows, args []string) error {
		show := args[0]
		answer := map[string]any{"show": show, "neighbours": append([]affinity.Neighbour{}, s.model.Neighbours(show)...)}
		return call{cmd: cmd}.print(answer, func() error { return summary.Similar(cmd.OutOrStdout(), show, s.model) })
	})
}

func predictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "predict AD SHOW [FILE...]", Short: "Predict how an ad will fare on a show, from files or else from the running pipeline",
		Example: `  shoal predict ad-7 "Evening News" views.csv --preset ads`,
	}
	return affinityCommand(cmd, 2, func(s shows, args []string) error {
		ad, show := args[0], args[1]
		vector, err := s.vector(ad)
		if err != nil {
			return err
		}
		prediction, _ := s.model.Predict(vector, show)
		answer := struct {
			Ad   string `json:"ad"`
			Show string `json:"show"`
			affinity.Prediction
		}{ad, show, prediction}
		return call{cmd: cmd}.print(answer, func() error { return summary.Prediction(cmd.OutOrStdout(), ad, show, prediction) })
	})
}

// shows is an affinity model, with a way to read an ad's features. user returns nil for an unknown ad.
type shows struct {
	segmentation *spec.Segmentation
	model        *affinity.Model
	schema       feature.Schema
	user         func(id string) (*feature.Values, error)
}

func (s shows) vector(ad string) ([]feature.Entry, error) {
	values, err := s.user(ad)
	if err != nil {
		return nil, err
	}
	column, ok := s.schema.Find(s.segmentation.Features[0])
	if values == nil || !ok || column.Kind != feature.Vector || len(values.Vectors[column.Index]) == 0 {
		return nil, fmt.Errorf("ad %q has run on no show, so there is nothing to predict from; check its id", ad)
	}
	return values.Vectors[column.Index], nil
}

// affinityCommand completes a command whose arguments are some names, the last of them a show's, and then any files.
func affinityCommand(cmd *cobra.Command, names int, answer func(shows, []string) error) *cobra.Command {
	var f pipelineFlags
	var segmentation string
	f.register(cmd, "warn")
	cmd.Flags().StringVar(&segmentation, "segmentation", "", "the affinity segmentation's `NAME` (default: the first)")
	cmd.Args = cobra.MinimumNArgs(names)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := f.specs.load()
		if err != nil {
			return err
		}
		g, err := affinitySegmentation(s, segmentation)
		if err != nil {
			return err
		}
		ask := func(set *assign.Set, source shows) error {
			if source.model, err = modelWith(set, g.Name, args[names-1]); err != nil {
				return err
			}
			return answer(source, args)
		}
		if len(args) > names {
			run, err := fitFiles(cmd, s, g, args[names:])
			if err != nil {
				return err
			}
			return ask(run.Set, shows{segmentation: g, schema: run.Schema, user: run.User})
		}
		return f.connect(cmd, []*spec.Spec{s}, false, func(pipelines []*pipeline.Pipeline) error {
			view, err := pipelines[0].View(cmd.Context(), "")
			if err != nil {
				return err
			}
			return ask(view.Set(), shows{segmentation: g, schema: view.Plan.Schema(), user: func(id string) (*feature.Values, error) {
				user, err := view.User(cmd.Context(), id)
				if errors.Is(err, pipeline.ErrNoUser) {
					return nil, nil
				} else if err != nil {
					return nil, err
				}
				return &user.Values, nil
			}})
		})
	}
	return cmd
}

func affinitySegmentation(s *spec.Spec, name string) (*spec.Segmentation, error) {
	var names []string
	for _, g := range s.Segmentations {
		if g.Method == spec.MethodAffinity {
			if names = append(names, g.Name); name == "" || name == g.Name {
				return g, nil
			}
		}
	}
	if len(names) == 0 {
		return nil, usagef("%s has no segmentation with `method: affinity`; the ads preset shows one", s.Name)
	}
	return nil, usagef("unknown affinity segmentation %q%s", name, spec.Hint(name, names))
}

// fitFiles fits only the one segmentation, and says on standard error what became of the input.
func fitFiles(cmd *cobra.Command, s *spec.Spec, g *spec.Segmentation, paths []string) (*batch.Run, error) {
	s.Segmentations = []*spec.Segmentation{g}
	inputs, err := files.Resolve(s, paths)
	if err != nil {
		return nil, usageError{err}
	}
	run, err := batch.Events(cmd.Context(), batch.Job{Job: files.Job{Spec: s, Inputs: inputs, Progress: true}})
	if err != nil {
		return nil, err
	}
	for _, line := range slices.Concat(run.Tally.Lines(), run.Notes) {
		cmd.PrintErrln(summary.Text(line))
	}
	return run, nil
}

// modelWith returns a segmentation's affinity model, if it has the show.
func modelWith(set *assign.Set, segmentation, show string) (*affinity.Model, error) {
	part := set.Model(segmentation).Part("")
	if part == nil || part.Affinity == nil {
		return nil, fmt.Errorf("%s has no model yet; it needs ads that ran on several shows", segmentation)
	}
	m := part.Affinity
	if _, ok := m.Find(show); ok {
		return m, nil
	}
	if m.LeftOut > 0 {
		return nil, fmt.Errorf("show %q is not among the %d with the most ads, which are all that a model holds", show, affinity.MaxShows)
	}
	return nil, fmt.Errorf("unknown show %q%s", show, summary.Text(spec.Hint(show, m.Names())))
}
