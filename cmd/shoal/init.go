package main

import (
	"io"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/inspect"
	"shoal/internal/spec"
)

func initCommand() *cobra.Command {
	var preset, sample string
	var columns map[string]string
	cmd := &cobra.Command{
		Use:       "init PRESET | init --from FILE",
		Short:     "Print a spec to start from: a preset, or a draft for a sample file",
		Example:   "  shoal init hotel > hotel.yaml\n  shoal init --from orders.csv > orders.yaml",
		Args:      cobra.MaximumNArgs(1),
		ValidArgs: spec.PresetNames(),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 1 {
				preset = args[0]
			}
			text, err := startingSpec(preset, sample, columns)
			if err != nil {
				return err
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, map[string]string{"yaml": text})
			}
			_, err = io.WriteString(cmd.OutOrStdout(), text)
			return err
		},
	}
	cmd.Flags().StringVar(&preset, "preset", "", "the preset's `NAME`, if it is not the argument")
	cmd.Flags().StringVar(&sample, "from", "", "draft the spec from this sample `FILE`")
	cmd.Flags().StringToStringVar(&columns, "map", nil, "with --from, the column of the user or the time: `user=COLUMN`")
	return cmd
}

func startingSpec(preset, sample string, columns map[string]string) (string, error) {
	if (preset == "") == (sample == "") {
		return "", usagef("give either a preset (%s) or --from FILE", strings.Join(spec.PresetNames(), ", "))
	}
	for role := range columns {
		if sample == "" || role != "user" && role != "time" {
			return "", usagef("init takes only --map user=COLUMN and --map time=COLUMN, and only with --from")
		}
	}
	if sample != "" {
		return inspect.Draft(sample, columns["user"], columns["time"])
	}
	text, err := spec.PresetText(preset)
	if err != nil {
		return "", usageError{err}
	}
	return string(text), nil
}
