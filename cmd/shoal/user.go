package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
)

func userCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "user ID",
		Short: "Show one user's features, segments and reasons",
		Args:  cobra.ExactArgs(1),
	}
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
