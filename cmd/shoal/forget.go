package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/summary"
)

func forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "forget ID", Short: "Erase a user, in every generation and from any later replay", Args: cobra.ExactArgs(1),
		Long: "Erase a user's row and training example in every generation, and end their changes with a tombstone. Their events\nup to now never count again; later ones do. The erasure goes on if this command is interrupted.",
	}
	return pipelineCommand(cmd, needsKafka|takesTimeout, func(c call) error {
		if err := c.Admin.Forget(c.ctx, c.args[0]); err != nil {
			return err
		}
		return c.done(map[string]string{"forgotten": c.args[0]}, "%s is forgotten.", summary.Text(c.args[0]))
	})
}
