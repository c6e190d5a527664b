package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/results"
	"shoal/internal/summary"
)

func exportCommand() *cobra.Command {
	var out string
	var format results.Format
	cmd := &cobra.Command{Use: "export --out DIR", Short: "Write the live state as the files that `segment` writes"}
	cmd.Flags().StringVar(&out, "out", "", "`DIR` to write to")
	cmd.Flags().Var(&format, "format", "csv, jsonl or parquet")
	_ = cmd.MarkFlagRequired("out") // fails only for an unknown flag
	return pipelineCommand(cmd, takesGeneration, func(c call) error {
		view, err := c.view()
		if err != nil {
			return err
		}
		dir, err := results.Create(out, format)
		if err != nil {
			return err
		}
		defer dir.Discard()
		report, err := view.Export(c.ctx, dir)
		if err != nil {
			return err
		}
		written, err := dir.Commit()
		if err != nil {
			return err
		}
		return c.print(map[string]any{"files": written}, func() error { return summary.Write(cmd.OutOrStdout(), report) })
	})
}
