package control

import (
	"context"
	"fmt"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// SourcePartitions lists the partitions that a generation reads now. It fails if a topic is no longer the one it was.
func (k Kafka) SourcePartitions(ctx context.Context, g *state.Generation) ([]kafka.Partition, error) {
	names := topology.SourceTopics(g.Spec)
	topics, err := k.Topics(ctx, names...)
	if err != nil {
		return nil, err
	}
	var partitions []kafka.Partition
	for _, name := range names {
		known := g.Topics[name]
		if known == nil {
			continue
		}
		if topics[name].Partitions == 0 || !known.Is(topics[name].ID) {
			return nil, &kafka.TopicChangedError{Topic: name, Was: known.ID, Now: topics[name].ID}
		}
		partitions = append(partitions, topics[name].All()...)
	}
	return partitions, nil
}

// CheckShardTopic fails if a generation's shard topic has been created again, before any router can write to it.
func (k Kafka) CheckShardTopic(ctx context.Context, g *Generation) error {
	topic, exists, err := k.Topic(ctx, g.ShardTopic())
	known := g.Entry.Topics[g.ShardTopic()]
	if err != nil || !exists || known.Is(topic.ID) {
		return err
	}
	return &kafka.TopicChangedError{Topic: topic.Name, Was: known.ID, Now: topic.ID}
}

// FromStart is the catalog's entry for a topic that is to be read from the oldest records that it holds.
func (k Kafka) FromStart(ctx context.Context, topic kafka.Topic) (*state.Topic, error) {
	spans, err := k.Spans(ctx, topic.All()...)
	entry := &state.Topic{ID: topic.ID, Floor: map[int]int64{}}
	for partition, span := range spans {
		if span.Start > 0 {
			entry.Floor[partition.Index] = span.Start
		}
	}
	return entry, err
}

// Publication identifies a pipeline's changes topic in a term.
func (k Kafka) Publication(ctx context.Context, pipeline string, term int64) (state.Publication, error) {
	name := topology.ChangesTopic(pipeline)
	changes, exists, err := k.Topic(ctx, name)
	if err == nil && !exists {
		err = fmt.Errorf("topic %s has been deleted; restart Shoal to create and refill it", name)
	}
	return state.Publication{Topic: fmt.Sprintf("%x", changes.ID), Term: term}, err
}

// WriteDeadLetters appends letters to a topic, and cuts any that is too large for it.
func (k Kafka) WriteDeadLetters(ctx context.Context, topic string, letters []kafka.Message) error {
	if len(letters) == 0 {
		return nil
	}
	batch := kafka.Batch{Partition: kafka.Partition{Topic: topic}, Messages: letters, Shorten: topology.ShortenDeadLetter}
	_, err := k.ProduceOne(ctx, batch)
	return err
}
