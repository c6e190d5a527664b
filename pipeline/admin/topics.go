package admin

import (
	"context"
	"fmt"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// createTopics makes those of a generation's topics that are missing, and enters its shard topic in the catalog.
func (a *Admin) createTopics(ctx context.Context, g *state.Generation) error {
	shardTopic := topology.ShardTopic(a.Pipeline, g.Name)
	entry := &state.Topic{}
	for _, wanted := range topology.OwnTopics(a.Pipeline, g.Name, g.Spec.Shards) {
		create := func() error { return a.Kafka.Client.CreateTopic(ctx, wanted) }
		if err := a.Retry.Do(ctx, "create topic "+wanted.Name, create); err != nil {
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
