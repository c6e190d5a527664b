package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/shows"
	"shoal/internal/summary"
	"shoal/stages/affinity"
)

func similarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "similar SHOW [FILE...]",
		Short:   "List the shows most like one, from files or else from the running pipeline",
		Example: `  shoal similar "Evening News" views.csv --preset ads`,
	}
	return affinityCommand(cmd, 1, func(source shows.Source, args []string) error {
		show := args[0]
		model, err := source.ModelWith(show)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			neighbours := append([]affinity.Neighbour{}, model.Neighbours(show)...)
			return printJSON(cmd, map[string]any{"show": show, "neighbours": neighbours})
		}
		return summary.Similar(cmd.OutOrStdout(), show, model)
	})
}
