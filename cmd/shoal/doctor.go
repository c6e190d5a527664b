package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"shoal/internal/doctor"
	"shoal/internal/spec"
	"shoal/pipeline/admin"
	"shoal/pipeline/topology"
	"shoal/state"
)

func doctorCommand() *cobra.Command {
	var f pipelineFlags
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that Kafka and Redis are set up for a pipeline, and print the fixes",
		Long: "Check the servers' versions and distance, the login's rights, each topic's settings and size limit, and\n" +
			"Redis's policy and persistence. It changes nothing, and exits with status 1 if anything must be fixed.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := f.specs.load()
			if err != nil {
				return err
			}
			report, err := examine(cmd.Context(), &f.servers, s)
			if err != nil {
				return err
			}
			err = call{cmd: cmd}.print(report, func() error { return report.Print(cmd.OutOrStdout()) })
			failures := report.Count(doctor.Failure)
			if failures > 0 {
				return fmt.Errorf("%d of the checks failed", failures)
			}
			return err
		},
	}
	f.register(cmd, "warn")
	return cmd
}

// examine goes on past a server that it cannot reach, and fails only for a mistake in the command line.
func examine(ctx context.Context, servers *serverFlags, s *spec.Spec) (*doctor.Report, error) {
	plan, err := admin.Compile(s)
	if err != nil {
		return nil, err
	}
	id, err := servers.pipelineID(s)
	if err != nil {
		return nil, err
	}
	report := &doctor.Report{}
	generation := topology.FirstGeneration
	var generations []string
	redis, redisErr := servers.redis(ctx)
	if redisErr == nil {
		defer redis.Close()
		report.Redis(ctx, redis)
		if catalog, err := state.Open(redis, id).Catalog(ctx); err == nil {
			generation = catalog.Live
			generations = slices.Sorted(maps.Keys(catalog.Generations))
		}
	}
	cluster, kafkaErr := servers.kafka(ctx)
	if kafkaErr == nil {
		defer cluster.Close()
		subject := doctor.SubjectOf(id, plan, generation)
		subject.AddRejects(id, generations)
		report.Kafka(ctx, cluster, subject)
	}
	for _, err := range []error{redisErr, kafkaErr} {
		if errors.As(err, new(usageError)) {
			return nil, err
		}
		if err != nil {
			report.Add(doctor.Failure, "", "%v", err)
		}
	}
	return report, nil
}
