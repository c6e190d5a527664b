package main

import (
	"github.com/spf13/cobra"

	"shoal/internal/send"
)

type producerFlags struct {
	serverFlags
	partitions int
}

func (f *producerFlags) register(cmd *cobra.Command, defaultBrokers ...string) {
	f.registerKafka(cmd, defaultBrokers...)
	cmd.Flags().
		IntVar(&f.partitions, "partitions", send.DefaultPartitions, "partitions for a source topic that has to be created")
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
