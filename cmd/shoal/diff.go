package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
)

func diffCommand() *cobra.Command {
	var against string
	cmd := &cobra.Command{
		Use:   "diff --generation NAME",
		Short: "Compare a generation with the live one: who would move, and which features differ",
		Long: "Compare a generation with the live one: who would move, and which features differ.\n" +
			"With an unchanged spec, it audits the live aggregates and the clock.\n" +
			"Users whose events are still on their way to one of the two may differ for the moment.",
	}
	cmd.Flags().StringVar(&against, "against", "", "compare with the generation of this `NAME` instead of the live one")
	return pipelineCommand(cmd, needsGeneration, func(c call) error {
		from, err := c.Query.View(c.ctx, against)
		if err != nil {
			return err
		}
		to, err := c.view()
		if err != nil {
			return err
		}
		diff, err := from.Diff(c.ctx, to)
		if err != nil {
			return err
		}
		return c.print(diff, func() error { return console.Diff(cmd.OutOrStdout(), diff) })
	})
}
