package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"shoal/stages/assign"
)

// orderOutcome says what an order has done, given the models as they now are.
type orderOutcome func(c call, set *assign.Set) (string, error)

// orderCommand places an order with the trainer, and waits until its effects are published.
func orderCommand(cmd *cobra.Command, place func(call) error, outcome orderOutcome) *cobra.Command {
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
		set := cmp.Or(view.Set(), &assign.Set{})
		text, err := outcome(c, set)
		if err != nil {
			return err
		}
		return c.done(map[string]int{"model": set.Number}, "%s", text)
	})
}
