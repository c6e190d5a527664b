package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/learn"
)

func inputCommands() []*cobra.Command { return []*cobra.Command{initCommand(), checkCommand()} }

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

func checkCommand() *cobra.Command {
	var specs specFlags
	cmd := &cobra.Command{
		Use:     "check [[SOURCE=]FILE…]",
		Short:   "Validate a spec, and show how a sample file's records decode",
		Example: "  shoal check --spec shop.yaml\n  shoal check --preset hotel --map user=customer bookings.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := specs.load()
			if err != nil {
				return err
			}
			return check(cmd, s, args)
		},
	}
	specs.register(cmd)
	return cmd
}

func check(cmd *cobra.Command, s *spec.Spec, args []string) error {
	plan, err := aggregate.Compile(s)
	if err != nil {
		return err
	}
	if _, err := learn.New(s, plan.Schema()); err != nil {
		return err
	}
	inputs, err := files.Resolve(s, args)
	if err != nil {
		return usageError{err}
	}
	findings := []*inspect.Finding{}
	var failure error
	for _, input := range inputs {
		finding, err := inspect.Check(cmd.Context(), s, input)
		if finding == nil {
			return err
		}
		findings, failure = append(findings, finding), errors.Join(failure, err)
	}
	if wantsJSON(cmd) {
		return errors.Join(failure, printJSON(cmd, map[string]any{
			"name": s.Name, "sources": len(s.Sources), "features": len(s.Features), "segmentations": len(s.Segmentations), "files": findings,
		}))
	}
	fmt.Fprintf(cmd.OutOrStdout(), "The spec of %s is valid. Sources: %d, features: %d, segmentations: %d\n", s.Name, len(s.Sources), len(s.Features), len(s.Segmentations))
	for _, finding := range findings {
		failure = errors.Join(failure, finding.Write(cmd.OutOrStdout()))
	}
	return failure
}
