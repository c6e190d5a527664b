package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"shoal/internal/summary"
)

func applyCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Make a spec the current one, even one that was superseded",
		Long: "Show what a spec changes, and make it the current one. The running processes take it up without a restart.\n" +
			"`run` applies only a spec that the pipeline has never had, so this is the way back to an earlier one.\n" +
			"An edit to sources, features or the timezone needs `replay` instead.",
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show what would change")
	return pipelineCommand(cmd, needsKafka|takesTimeout, func(c call) error {
		changes, err := c.Admin.PreviewApply(c.ctx, c.spec)
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			for _, change := range changes {
				fmt.Fprintln(cmd.OutOrStdout(), summary.Text(change))
			}
		}
		reply := map[string]any{"changes": append([]string{}, changes...), "applied": !dryRun}
		if dryRun {
			return c.done(reply, "Nothing has been applied.")
		}
		served := c.Query.Served(c.ctx) // asked first, as processes leave their groups for a moment to take up an edit
		if err := c.Admin.Apply(c.ctx, c.spec); err != nil {
			return err
		}
		if served {
			if err := c.Admin.Wait(c.ctx, ""); err != nil {
				return err
			}
		}
		return c.done(reply, "This spec is the current one.")
	})
}
