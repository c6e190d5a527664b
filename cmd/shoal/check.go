package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/learn"
)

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
