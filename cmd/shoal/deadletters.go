package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
)

func deadLettersCommand() *cobra.Command {
	var examples uint
	var retry bool
	cmd := &cobra.Command{Use: "dead-letters", Short: "Summarise the rejected records by cause, or read them again"}
	cmd.Flags().UintVar(&examples, "examples", 3, "examples for each cause")
	cmd.Flags().BoolVar(&retry, "retry", false, "read them again under the current spec; each record counts once")
	return pipelineCommand(cmd, needsKafka|takesTimeout, func(c call) error {
		if retry {
			return retryDeadLetters(c)
		}
		groups, err := c.Query.DeadLetters(c.ctx, int(min(examples, 1000)))
		if err != nil {
			return err
		}
		return c.print(groups, func() error { return console.DeadLetters(cmd.OutOrStdout(), groups) })
	})
}

func retryDeadLetters(c call) error {
	served := c.Query.Served(c.ctx)
	retried, err := c.Admin.RetryDeadLetters(c.ctx, c.spec)
	if err == nil && served {
		err = c.Admin.Wait(c.ctx, "")
	}
	if err != nil {
		return err
	}
	return c.print(retried, func() error { return console.Retried(c.cmd.OutOrStdout(), retried) })
}
