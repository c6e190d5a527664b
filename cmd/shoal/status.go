package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show members, lag, clock, models and segment sizes"}
	return pipelineCommand(cmd, needsKafka|takesGeneration, func(c call) error {
		status, err := c.Query.Status(c.ctx, c.generation)
		if err != nil {
			return err
		}
		return c.print(status, func() error { return console.Status(cmd.OutOrStdout(), status) })
	})
}
