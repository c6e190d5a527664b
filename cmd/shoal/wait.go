package main

import "github.com/spf13/cobra"

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Return when all that is in the source topics now is applied, assigned and published",
	}
	return pipelineCommand(cmd, needsKafka|takesGeneration|takesTimeout, func(c call) error {
		if err := c.Admin.Wait(c.ctx, c.generation); err != nil {
			return err
		}
		return c.print(map[string]bool{"done": true}, func() error { return nil })
	})
}
