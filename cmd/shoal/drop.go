package main

import "github.com/spf13/cobra"

func dropCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drop --generation NAME",
		Short: "Delete a generation that is not live: its keys, topic and groups",
	}
	return pipelineCommand(cmd, needsKafka|needsGeneration|takesTimeout, func(c call) error {
		if err := c.Admin.Drop(c.ctx, c.generation); err != nil {
			return err
		}
		return c.done(map[string]string{"dropped": c.generation}, "Generation %s is gone.", c.generation)
	})
}
