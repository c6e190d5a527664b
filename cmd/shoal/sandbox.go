package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/sandbox"
)

func sandboxCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sandbox",
		Short: "Run stand-ins for Kafka and Redis on free loopback ports",
		Long: fmt.Sprintf(
			"Run stand-ins for Kafka and Redis on free loopback ports, until interrupted. "+
				"The first line printed has their addresses.\n"+
				"All is held in memory, up to %d MiB for each partition, and is lost on exit.",
			sandbox.DefaultRetention>>20,
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := sandbox.Start()
			if err != nil {
				return err
			}
			defer s.Close()
			brokers := strings.Join(s.Brokers, ",")
			if err := printJSON(cmd, map[string]string{"brokers": brokers, "redis": s.Redis}); err != nil {
				return err
			}
			<-cmd.Context().Done()
			return nil
		},
	}
}

// producerFlags are the flags of the commands that write to source topics.
