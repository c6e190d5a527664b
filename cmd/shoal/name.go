package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/results"
	"shoal/internal/summary"
	"shoal/stages/assign"
	"shoal/stages/learn"
)

func nameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "name SEGMENTATION ID TEXT",
		Short: "Give a segment a lasting name",
		Example: "  shoal name value s2 'Big spenders' --spec shop.yaml\n" +
			"  shoal name value s2 'Big spenders' --model results/model.json",
		Args: cobra.ExactArgs(3),
	}
	model := cmd.Flags().String("model", "", "name a segment in this model.json `FILE`, not in a running pipeline")
	rename := func(c call) error {
		id, err := assign.ParseID(c.args[1])
		if err != nil {
			return usageError{err}
		}
		return c.Admin.Rename(c.ctx, c.generation, c.args[0], id, c.args[2])
	}
	inPipeline := orderCommand(cmd, rename, confirmName).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *model == "" {
			return inPipeline(cmd, args)
		}
		return nameInFile(call{cmd: cmd, args: args}, *model)
	}
	return cmd
}

// confirmName fails if a refit ended the segment while the order waited.
func confirmName(c call, set *assign.Set) (string, error) {
	id, err := assign.ParseID(c.args[1])
	if err != nil {
		return "", err
	}
	return renamed(c.args), learn.CheckName(set, c.args[0], id, c.args[2])
}

func nameInFile(c call, path string) error {
	id, err := assign.ParseID(c.args[1])
	if err != nil {
		return usageError{err}
	}
	set, err := results.ReadModel(path)
	if err != nil {
		return err
	}
	set, err = learn.WithName(set, c.args[0], id, c.args[2])
	if err != nil {
		return err
	}
	if err := results.ReplaceModel(path, set); err != nil {
		return err
	}
	return c.done(map[string]int{"model": set.Number}, "%s", renamed(c.args))
}

func renamed(args []string) string {
	return summary.Text(args[0] + " " + args[1] + " is now " + args[2])
}
