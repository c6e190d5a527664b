package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"shoal/internal/inspect"
	"shoal/pipeline/query"
	"shoal/stages/decode"
)

const samplingTimeout = time.Minute

// samplingFlags are the flags of the commands that look at topics without a pipeline.
type samplingFlags struct {
	servers  serverFlags
	registry registryFlags
}

func (f *samplingFlags) register(cmd *cobra.Command) {
	f.servers.registerKafka(cmd, localBroker)
	f.registry.register(cmd)
	// Accepted so that one set of connection flags suits every command.
	cmd.Flags().String("redis", "", "not used")
	cmd.Flag("redis").Hidden = true
}

func (f *samplingFlags) sample(ctx context.Context, topics ...string) ([]inspect.Sample, decode.Registry, error) {
	registry, err := f.registry.open(ctx)
	if err != nil {
		return nil, nil, err
	}
	client, err := f.servers.kafka(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, samplingTimeout)
	defer cancel()
	samples := make([]inspect.Sample, len(topics))
	for i, topic := range topics {
		if samples[i], err = query.Latest(ctx, client, topic); err != nil {
			return nil, nil, fmt.Errorf("sample topic %s: %w", topic, err)
		}
	}
	return samples, registry, nil
}
