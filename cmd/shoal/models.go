package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"shoal/internal/results"
	"shoal/internal/summary"
	"shoal/pipeline"
	"shoal/stages/assign"
)

func modelCommands() []*cobra.Command {
	return []*cobra.Command{pinCommand(), unpinCommand(), nameCommand()}
}

// orderCommand places an order with the trainer, and waits until its effects are published.
func orderCommand(cmd *cobra.Command, place func(call, *pipeline.View) error, outcome func(c call, model int) string) *cobra.Command {
	return pipelineCommand(cmd, needsKafka|takesGeneration|takesTimeout, func(c call) error {
		view, err := c.view()
		if err != nil {
			return err
		}
		if err := place(c, view); err != nil {
			return err
		}
		if err := c.Wait(c.ctx, c.generation); err != nil {
			return err
		}
		if view, err = c.view(); err != nil {
			return err
		}
		model := 0
		if set := view.Set(); set != nil {
			model = set.Number
		}
		return c.done(map[string]int{"model": model}, "%s", outcome(c, model))
	})
}

func pinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "pin [MODEL]", Short: "Hold the current model, an earlier one or a model.json still", Args: cobra.MaximumNArgs(1),
		Long: "Hold the models still until `shoal unpin`. MODEL is a number that `shoal status` lists, or a model.json file.\nUsers still move as their features change.",
	}
	return orderCommand(cmd, func(c call, view *pipeline.View) (err error) {
		var set *assign.Set
		if len(c.args) > 0 {
			if number, notNumber := strconv.Atoi(c.args[0]); notNumber == nil {
				set, err = view.EarlierSet(c.ctx, number)
			} else {
				set, err = results.ReadModel(c.args[0])
			}
		}
		if err != nil {
			return err
		}
		return view.Pin(c.ctx, set)
	}, func(_ call, model int) string { return "Pinned as model " + strconv.Itoa(model) + "." })
}

func unpinCommand() *cobra.Command {
	return orderCommand(&cobra.Command{Use: "unpin", Short: "Let the models learn again"},
		func(c call, view *pipeline.View) error { return view.Unpin(c.ctx) },
		func(call, int) string { return "The models are learning again." })
}

func nameCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "name SEGMENTATION ID TEXT", Short: "Give a segment a lasting name", Args: cobra.ExactArgs(3)}
	return orderCommand(cmd, func(c call, view *pipeline.View) error {
		id, err := assign.ParseID(c.args[1])
		if err != nil {
			return usageError{err}
		}
		return view.Rename(c.ctx, c.args[0], id, c.args[2])
	}, func(c call, _ int) string { return summary.Text(c.args[0] + " " + c.args[1] + " is now " + c.args[2]) })
}
