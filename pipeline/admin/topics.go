package admin

import (
	"context"
	"errors"
	"fmt"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// createTopics makes those of a generation's topics that are missing, and enters its shard topic in the catalog.
func (a *Admin) createTopics(ctx context.Context, g *state.Generation) error {
	shardTopic := topology.ShardTopic(a.Pipeline, g.Name)
	entry := &state.Topic{}
	for _, wanted := range topology.OwnTopics(a.Pipeline, g.Name, g.Spec.Shards) {
		if err := a.Kafka.CreateTopic(ctx, wanted); err != nil {
			return err
		}
		topic, _, err := a.Kafka.Topic(ctx, wanted.Name)
		if err != nil {
			return err
		}
		sharded := topic.Name == shardTopic || topic.Name == topology.ChangesTopic(a.Pipeline)
		if sharded && topic.Partitions != wanted.Partitions {
			return partitionsError(topic, wanted.Partitions)
		}
		if topic.Name == shardTopic {
			entry.ID = topic.ID
		}
	}
	_, err := a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		if stored := c.Generations[g.Name]; stored != nil && stored.Topics[shardTopic] == nil {
			stored.Topics[shardTopic] = entry
		}
		return nil
	})
	return err
}

func partitionsError(topic kafka.Topic, wanted int) error {
	return fmt.Errorf("topic %s has %d partitions and needs exactly %d; the shard count is fixed for a pipeline's life",
		topic.Name, topic.Partitions, wanted)
}

// holdsRecords reports whether anything was ever written to a topic. The zero Topic is one that does not exist.
func (a *Admin) holdsRecords(ctx context.Context, topic kafka.Topic) (bool, error) {
	if topic.Partitions == 0 {
		return false, nil
	}
	spans, err := a.Kafka.Spans(ctx, topic.All()...)
	for _, span := range spans {
		if span.End > 0 {
			return true, err
		}
	}
	return false, err
}

// hasUsedShardTopic is false for a generation whose topic an operator has only created in advance.
func (a *Admin) hasUsedShardTopic(ctx context.Context, generation string) (bool, error) {
	topic, _, err := a.Kafka.Topic(ctx, topology.ShardTopic(a.Pipeline, generation))
	if err != nil {
		return false, err
	}
	return a.holdsRecords(ctx, topic)
}

var errEnough = errors.New("enough has been read")

// oldestRecord gives the timestamp of the first record in a span, or the zero time if it has none.
func (a *Admin) oldestRecord(ctx context.Context, p kafka.Partition, span kafka.Span) (oldest time.Time, err error) {
	err = a.Kafka.Client.ReadRange(ctx, p, span.Start, span.Stable, func(record *kafka.Record) error {
		oldest = record.Timestamp
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return oldest, nil
	}
	return oldest, err
}
