package main

import "github.com/spf13/cobra"

func promoteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "promote --generation NAME",
		Short: "Make a generation live, publishing only the users whose segments differ",
		Long: "Make a generation live, publishing only the users whose segments differ.\n" +
			"The former one stays current, so it can be promoted back until it is dropped.\n" +
			"The promotion goes on if this command is interrupted.",
	}
	return pipelineCommand(cmd, needsKafka|needsGeneration|takesTimeout, func(c call) error {
		if err := c.Admin.Promote(c.ctx, c.generation); err != nil {
			return err
		}
		return c.done(map[string]string{"live": c.generation}, "Generation %s is live.", c.generation)
	})
}
