package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"shoal/internal/results"
	"shoal/stages/assign"
)

func pinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin [MODEL]",
		Short: "Hold the current model, an earlier one or a model.json still",
		Long: "Hold the models still until `shoal unpin`. MODEL is a number that `shoal status` lists, " +
			"or a model.json file.\nUsers still move as their features change.",
		Args: cobra.MaximumNArgs(1),
	}
	pin := func(c call) error {
		set, err := modelToPin(c)
		if err != nil {
			return err
		}
		return c.Admin.Pin(c.ctx, c.generation, set)
	}
	return orderCommand(cmd, pin, func(_ call, set *assign.Set) (string, error) {
		return "Pinned as model " + strconv.Itoa(set.Number) + ".", nil
	})
}

// modelToPin is nil for the current model.
func modelToPin(c call) (*assign.Set, error) {
	if len(c.args) == 0 {
		return nil, nil
	}
	number, notNumber := strconv.Atoi(c.args[0])
	if notNumber != nil {
		return results.ReadModel(c.args[0])
	}
	view, err := c.view()
	if err != nil {
		return nil, err
	}
	return view.EarlierSet(c.ctx, number)
}
