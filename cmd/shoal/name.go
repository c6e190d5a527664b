package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/summary"
	"shoal/stages/assign"
)

func nameCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "name SEGMENTATION ID TEXT", Short: "Give a segment a lasting name", Args: cobra.ExactArgs(3)}
	return orderCommand(cmd, func(c call) error {
		id, err := assign.ParseID(c.args[1])
		if err != nil {
			return usageError{err}
		}
		return c.Admin.Rename(c.ctx, c.generation, c.args[0], id, c.args[2])
	}, func(c call, _ int) string { return summary.Text(c.args[0] + " " + c.args[1] + " is now " + c.args[2]) })
}
