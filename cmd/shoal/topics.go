package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/console"
	"shoal/pipeline/topology"
)

func topicsCommand() *cobra.Command {
	var f pipelineFlags
	cmd := &cobra.Command{
		Use: "topics", Short: "Print the topics, groups and ACLs that a pipeline needs", Args: cobra.NoArgs,
		Long: "Print the topics, settings, groups and ACLs that a pipeline needs, for clusters where Shoal may not\n" +
			"create them. It connects to nothing.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := f.specs.load()
			if err != nil {
				return err
			}
			id, err := f.servers.pipelineID(s)
			if err != nil {
				return err
			}
			needs := topology.NeedsOf(id, s, f.generation)
			return call{cmd: cmd}.print(needs, func() error { return console.Needs(cmd.OutOrStdout(), needs) })
		},
	}
	f.register(cmd, "warn")
	cmd.Flags().StringVar(&f.generation, "generation", topology.FirstGeneration, "the generation's `NAME`")
	return cmd
}
