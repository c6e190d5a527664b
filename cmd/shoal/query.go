package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
	"shoal/internal/results"
	"shoal/internal/summary"
	"shoal/pipeline"
)

func queryCommands() []*cobra.Command {
	return []*cobra.Command{waitCommand(), statusCommand(), userCommand(), exportCommand(), deadLettersCommand(), topicsCommand()}
}

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "wait", Short: "Return when all that is in the source topics now is applied, assigned and published"}
	return pipelineCommand(cmd, needsKafka|takesGeneration|takesTimeout, func(c call) error {
		if err := c.Wait(c.ctx, c.generation); err != nil {
			return err
		}
		return c.print(map[string]bool{"done": true}, func() error { return nil })
	})
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show members, lag, clock, models and segment sizes"}
	return pipelineCommand(cmd, needsKafka|takesGeneration, func(c call) error {
		status, err := c.Status(c.ctx, c.generation)
		if err != nil {
			return err
		}
		return c.print(status, func() error { return console.Status(cmd.OutOrStdout(), status) })
	})
}

func userCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "user ID", Short: "Show one user's features, segments and reasons", Args: cobra.ExactArgs(1)}
	return pipelineCommand(cmd, takesGeneration, func(c call) error {
		view, err := c.view()
		if err != nil {
			return err
		}
		user, err := view.User(c.ctx, c.args[0])
		if err != nil {
			return err
		}
		return c.print(user, func() error { return console.User(cmd.OutOrStdout(), view, user) })
	})
}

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

func deadLettersCommand() *cobra.Command {
	var examples uint
	cmd := &cobra.Command{Use: "dead-letters", Short: "Summarise the rejected records by cause, with examples"}
	cmd.Flags().UintVar(&examples, "examples", 3, "examples for each cause")
	return pipelineCommand(cmd, needsKafka, func(c call) error {
		groups, err := c.DeadLetters(c.ctx, int(min(examples, 1000)))
		if err != nil {
			return err
		}
		return c.print(groups, func() error { return console.DeadLetters(cmd.OutOrStdout(), groups) })
	})
}

func topicsCommand() *cobra.Command {
	var f pipelineFlags
	cmd := &cobra.Command{
		Use: "topics", Short: "Print the topics, groups and ACLs that a pipeline needs", Args: cobra.NoArgs,
		Long: "Print the topics, settings, groups and ACLs that a pipeline needs, for clusters where Shoal may not create them. It connects to nothing.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := f.specs.load()
			if err != nil {
				return err
			}
			needs := pipeline.NeedsOf(s, f.generation)
			return call{cmd: cmd}.print(needs, func() error { return console.Needs(cmd.OutOrStdout(), needs) })
		},
	}
	f.register(cmd, "warn")
	cmd.Flags().StringVar(&f.generation, "generation", pipeline.FirstGeneration, "the generation's `NAME`")
	return cmd
}
