package main

import "github.com/spf13/cobra"

// orderCommand places an order with the trainer, and waits until its effects are published.
func orderCommand(cmd *cobra.Command, place func(call) error, outcome func(c call, model int) string) *cobra.Command {
	return pipelineCommand(cmd, needsKafka|takesGeneration|takesTimeout, func(c call) error {
		if err := place(c); err != nil {
			return err
		}
		if err := c.Admin.Wait(c.ctx, c.generation); err != nil {
			return err
		}
		view, err := c.view()
		if err != nil {
			return err
		}
		model := 0
		if set := view.Set(); set != nil {
			model = set.Number
		}
		return c.done(map[string]int{"model": model}, "%s", outcome(c, model))
	})
}
