package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/inspect"
	"shoal/internal/remedy"
	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/learn"
)

func checkCommand() *cobra.Command {
	var specs specFlags
	var topics samplingFlags
	var sampled bool
	cmd := &cobra.Command{
		Use:   "check [[SOURCE=]FILE…]",
		Short: "Validate a spec, and show how the records of files or of its topics decode",
		Example: "  shoal check --spec shop.yaml\n  shoal check --preset hotel --map user=customer bookings.csv\n" +
			"  shoal check --spec shop.yaml --topics --brokers kafka:9092",
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := specs.load()
			if err != nil {
				return err
			}
			if err := compileAll(s); err != nil {
				return err
			}
			var findings []*inspect.Finding
			if sampled {
				findings, err = checkTopics(cmd.Context(), &topics, s, args)
			} else {
				findings, err = checkFiles(cmd.Context(), s, args)
			}
			if findings == nil {
				return err
			}
			return errors.Join(err, printFindings(cmd, s, findings))
		},
	}
	specs.register(cmd)
	topics.register(cmd)
	cmd.Flags().BoolVar(&sampled, "topics", false, "decode the latest records of the spec's topics")
	return cmd
}

func compileAll(s *spec.Spec) error {
	plan, err := aggregate.Compile(s)
	if err != nil {
		return err
	}
	if _, err := learn.New(s, plan.Schema()); err != nil {
		return err
	}
	return nil
}

func checkFiles(ctx context.Context, s *spec.Spec, args []string) ([]*inspect.Finding, error) {
	inputs, err := files.Resolve(s, args)
	if err != nil {
		return nil, usageError{err}
	}
	return inspect.Check(ctx, s, inputs, remedy.Remap)
}

func checkTopics(ctx context.Context, f *samplingFlags, s *spec.Spec, args []string) ([]*inspect.Finding, error) {
	if len(args) > 0 {
		return nil, usagef("give either files or --topics")
	}
	samples, registry, err := f.sample(ctx, inspect.Topics(s)...)
	if err != nil {
		return nil, err
	}
	var findings []*inspect.Finding
	var failure error
	for _, sample := range samples {
		finding, err := inspect.CheckTopic(s, sample, registry, remedy.Remap)
		if finding == nil {
			return nil, err
		}
		findings, failure = append(findings, finding), errors.Join(failure, err)
	}
	return findings, failure
}

func printFindings(cmd *cobra.Command, s *spec.Spec, findings []*inspect.Finding) (err error) {
	if wantsJSON(cmd) {
		return printJSON(cmd, map[string]any{
			"name": s.Name, "sources": len(s.Sources), "features": len(s.Features),
			"segmentations": len(s.Segmentations), "files": findings,
		})
	}
	fmt.Fprintf(cmd.OutOrStdout(), "The spec of %s is valid. Sources: %d, features: %d, segmentations: %d\n",
		s.Name, len(s.Sources), len(s.Features), len(s.Segmentations))
	for _, finding := range findings {
		err = errors.Join(err, finding.Write(cmd.OutOrStdout()))
	}
	return err
}
