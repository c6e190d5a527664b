package main

import (
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/results"
	"shoal/internal/summary"
	"shoal/pipeline/query"
)

func exportCommand() *cobra.Command {
	var out string
	var format results.Format
	var segments []string
	var export query.Export
	cmd := &cobra.Command{Use: "export --out DIR", Short: "Write the live state as the files that `segment` writes"}
	cmd.Flags().StringVar(&out, "out", "", "`DIR` to write to")
	cmd.Flags().Var(&format, "format", "csv, jsonl or parquet")
	cmd.Flags().StringArrayVar(&segments, "segment", nil,
		"write only the members of a segment, given as `SEGMENTATION=ID` or by its name")
	cmd.Flags().BoolVar(&export.Vectors, "vectors", false, "also write vector features, with a row for each entry")
	cmd.Flags().BoolVar(&export.Examples, "examples", false, "also write what classifiers and predictions learn from")
	_ = cmd.MarkFlagRequired("out") // fails only for an unknown flag
	return pipelineCommand(cmd, takesGeneration, func(c call) error {
		view, err := c.view()
		if err != nil {
			return err
		}
		export.Audience, err = view.Audience(segments)
		if err != nil {
			return usageError{err}
		}
		dir, err := results.Create(out, format)
		if err != nil {
			return err
		}
		defer dir.Discard()
		exported, err := view.Export(c.ctx, dir, export)
		if err != nil {
			return err
		}
		written, err := dir.Commit()
		if err != nil {
			return err
		}
		answer := map[string]any{"files": written, "users": exported.Users}
		if exported.Report == nil {
			return c.done(answer, "Wrote %d users to %s", exported.Users, strings.Join(written, ", "))
		}
		return c.print(answer, func() error { return summary.Write(cmd.OutOrStdout(), exported.Report) })
	})
}
