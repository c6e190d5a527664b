package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/shows"
	"shoal/internal/spec"
	"shoal/internal/summary"
	"shoal/pipeline"
	"shoal/pipeline/query"
	"shoal/stages/feature"
)

// affinityCommand completes a command whose arguments are a number of names and then any files.
func affinityCommand(cmd *cobra.Command, names int, answer func(shows.Source, []string) error) *cobra.Command {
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
		g, err := shows.Segmentation(s, segmentation)
		if err != nil {
			return usageError{err}
		}
		if len(args) > names {
			source, err := showsInFiles(cmd, s, g, args[names:])
			if err != nil {
				return err
			}
			return answer(source, args)
		}
		return f.connect(cmd, []*spec.Spec{s}, false, func(pipelines []*pipeline.Pipeline) error {
			view, err := pipelines[0].Query.View(cmd.Context(), "")
			if err != nil {
				return err
			}
			return answer(showsInView(cmd.Context(), view, g), args)
		})
	}
	return cmd
}

func showsInFiles(cmd *cobra.Command, s *spec.Spec, g *spec.Segmentation, paths []string) (shows.Source, error) {
	inputs, err := files.Resolve(s, paths)
	if err != nil {
		return shows.Source{}, usageError{err}
	}
	source, notes, err := shows.Fit(cmd.Context(), files.Job{Spec: s, Inputs: inputs, Progress: true}, g)
	for _, line := range notes {
		cmd.PrintErrln(summary.Text(line))
	}
	return source, err
}

func showsInView(ctx context.Context, view *query.View, g *spec.Segmentation) shows.Source {
	ad := func(id string) (*feature.Values, error) {
		user, err := view.User(ctx, id)
		if errors.Is(err, query.ErrNoUser) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		return &user.Values, nil
	}
	return shows.Source{Segmentation: g, Set: view.Set(), Schema: view.Plan.Schema(), Ad: ad}
}
