package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"shoal/internal/files"
	"shoal/internal/sandbox"
	"shoal/internal/send"
)

func serverCommands() []*cobra.Command {
	return []*cobra.Command{sandboxCommand(), sendCommand(), generateCommand(), versionCommand()}
}

func sandboxCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sandbox",
		Short: "Run stand-ins for Kafka and Redis on free loopback ports",
		Long: fmt.Sprintf("Run stand-ins for Kafka and Redis on free loopback ports, until interrupted. The first line printed has their addresses.\n"+
			"All is held in memory, up to %d MiB for each partition, and is lost on exit.", sandbox.DefaultRetention>>20),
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
type producerFlags struct {
	serverFlags
	partitions int
}

func (f *producerFlags) register(cmd *cobra.Command, defaultBrokers ...string) {
	f.registerKafka(cmd, defaultBrokers...)
	cmd.Flags().IntVar(&f.partitions, "partitions", send.DefaultPartitions, "partitions for a source topic that has to be created")
	// Accepted so that one set of connection flags suits every command.
	cmd.Flags().String("redis", "", "not used")
	cmd.Flag("redis").Hidden = true
}

func (f *producerFlags) produce(cmd *cobra.Command, use func(*send.Producer) error) error {
	if f.partitions < 1 || f.partitions > 10_000 {
		return usagef("--partitions must be from 1 to 10000")
	}
	client, err := f.kafka(cmd.Context())
	if err != nil {
		return err
	}
	defer client.Close()
	producer, err := send.NewProducer(cmd.Context(), client, f.partitions)
	if err != nil {
		return err
	}
	return use(producer)
}

func sendCommand() *cobra.Command {
	var specs specFlags
	var kafka producerFlags
	cmd := &cobra.Command{
		Use:   "send [SOURCE=]FILE…",
		Short: "Write the records in files to their source topics",
		Long: "Write the records in files to their source topics, which are created if missing. The pipeline then finds\n" +
			"the same features as `shoal segment` does in the files. A file that is sent twice counts twice.",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := specs.load()
			if err != nil {
				return err
			}
			inputs, err := files.Resolve(s, args)
			if err != nil {
				return err
			}
			return kafka.produce(cmd, func(p *send.Producer) error {
				return sendFiles(cmd, p, files.Job{Spec: s, Inputs: inputs, Progress: true})
			})
		},
	}
	specs.register(cmd)
	kafka.register(cmd, localBroker)
	return cmd
}

func sendFiles(cmd *cobra.Command, p *send.Producer, job files.Job) error {
	result, err := send.Files(cmd.Context(), p, job, func(r files.Rejected) {
		cmd.PrintErrf("%s:%d: not sent: %s\n", r.File, r.Line, r.Detail)
	})
	switch {
	case err != nil && result.Sent > 0:
		return fmt.Errorf("%w (up to %d records were sent, and would count twice if sent again)", err, result.Sent)
	case err != nil:
		return err
	case wantsJSON(cmd):
		return printJSON(cmd, result)
	}
	summary := fmt.Sprintf("Sent %d records", result.Sent)
	if dead := result.Expected.Rejected - result.Unsent; dead > 0 {
		summary += fmt.Sprintf("; expect %d dead letters", dead)
	}
	if result.Unsent > 0 {
		summary += fmt.Sprintf("; %d could not be sent", result.Unsent)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), summary+".")
	return err
}
