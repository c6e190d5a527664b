package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
)

func deadLettersCommand() *cobra.Command {
	var examples uint
	cmd := &cobra.Command{Use: "dead-letters", Short: "Summarise the rejected records by cause, with examples"}
	cmd.Flags().UintVar(&examples, "examples", 3, "examples for each cause")
	return pipelineCommand(cmd, needsKafka, func(c call) error {
		groups, err := c.Query.DeadLetters(c.ctx, int(min(examples, 1000)))
		if err != nil {
			return err
		}
		return c.print(groups, func() error { return console.DeadLetters(cmd.OutOrStdout(), groups) })
	})
}
