package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
	"shoal/internal/remedy"
	"shoal/pipeline/query"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show members, lag, clock, models and segment sizes"}
	var schemas registryFlags
	schemas.register(cmd)
	return pipelineCommand(cmd, needsKafka|takesGeneration, func(c call) error {
		registry, err := schemas.open(c.ctx)
		if err != nil {
			return err
		}
		view, err := c.view()
		if err != nil {
			return err
		}
		hinter := query.Hinter{Registry: registry, Remap: remedy.Remap}
		status, err := hinter.Status(c.ctx, view)
		if err != nil {
			return err
		}
		return c.print(status, func() error { return console.Status(cmd.OutOrStdout(), status) })
	})
}
