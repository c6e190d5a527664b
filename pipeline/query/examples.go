package query

import (
	"cmp"
	"context"
	"slices"

	"shoal/internal/results"
	"shoal/internal/spec"
	"shoal/internal/wire"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/predict"
)

// exportExamples writes the table `examples` if there are labels, and `examples_NAME` for each prediction.
func (v *View) exportExamples(ctx context.Context, dir *results.Directory) error {
	f := v.folder()
	defer v.generation.ReturnFolder(f)
	if err := v.exportLabelled(ctx, dir, f); err != nil || len(v.Plan.Predictions()) == 0 {
		return err
	}
	members, err := v.generation.SamplePanel(ctx)
	if err != nil {
		return err
	}
	isVector := func(c feature.Column) bool { return c.Kind == feature.Vector }
	inputs := slices.DeleteFunc(v.Plan.Predictors(), isVector)
	further := slices.Concat(predict.SummaryNames[:], []string{"outcome.next"})
	for i, p := range v.Plan.Predictions() {
		table, err := dir.Examples("examples_"+p.Spec.Name, inputs, further...)
		if err != nil {
			return err
		}
		err = f.EachPastExample(ctx, i, members, func(e *fold.PastExample) error {
			return table.Add(wire.String(e.User), timeOf(e.At), e.Values, append(e.Summary[:], e.Outcome)...)
		})
		if err := cmp.Or(err, table.Flush()); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) exportLabelled(ctx context.Context, dir *results.Directory, f *fold.Folder) error {
	if !slices.ContainsFunc(v.Generation.Spec.Segmentations, func(g *spec.Segmentation) bool { return g.Label != "" }) {
		return nil
	}
	members, stored, err := v.generation.SampleLabelled(ctx)
	if err != nil {
		return err
	}
	examples, err := f.Examples(members, stored)
	if err != nil {
		return err
	}
	table, err := dir.Examples("examples", v.Plan.Schema())
	if err != nil {
		return err
	}
	for _, e := range examples {
		if !e.Active {
			continue
		}
		if err := table.Add(e.ID, timeOf(e.At), &e.Values); err != nil {
			return err
		}
	}
	return table.Flush()
}
