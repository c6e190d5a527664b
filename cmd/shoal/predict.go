package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/shows"
	"shoal/internal/summary"
	"shoal/stages/affinity"
)

func predictCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "predict AD SHOW [FILE...]",
		Short:   "Predict how an ad will fare on a show, from files or else from the running pipeline",
		Example: `  shoal predict ad-7 "Evening News" views.csv --preset ads`,
	}
	return affinityCommand(cmd, 2, func(source shows.Source, args []string) error {
		ad, show := args[0], args[1]
		prediction, err := source.Predict(ad, show)
		if err != nil {
			return err
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, struct {
				Ad   string `json:"ad"`
				Show string `json:"show"`
				affinity.Prediction
			}{ad, show, prediction})
		}
		return summary.Prediction(cmd.OutOrStdout(), ad, show, prediction)
	})
}
