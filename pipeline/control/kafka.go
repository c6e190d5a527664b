package control

import (
	"context"
	"time"

	"shoal/pipeline/kafka"
)

// Cluster is a *kafka.Client, except in simulations.
type Cluster interface {
	Topics(ctx context.Context, names ...string) (map[string]kafka.Topic, error)
	TopicSettings(ctx context.Context, names ...string) (map[string]map[string]string, error)
	TopicNames(ctx context.Context) ([]string, error)
	CreateTopic(ctx context.Context, spec kafka.TopicSpec) error
	DeleteTopic(ctx context.Context, name string) error
	Spans(ctx context.Context, partitions []kafka.Partition) (map[kafka.Partition]kafka.Span, error)
	OffsetsAt(ctx context.Context, partitions []kafka.Partition, at time.Time) (map[kafka.Partition]int64, error)
	EpochEnd(ctx context.Context, p kafka.Partition, epoch kafka.Epoch) (int64, error)
	Produce(ctx context.Context, batches []kafka.Batch) error
	NewReader(ctx context.Context, from map[kafka.Partition]int64, o kafka.ReadOptions) *kafka.Reader
	ReadRange(ctx context.Context, p kafka.Partition, from, to int64, visit func(*kafka.Record) error) error
	Member(ctx context.Context, group string, topics []string, serve func(context.Context, *kafka.Assignment) error) error
	Members(ctx context.Context, group string) ([]kafka.Member, error)
	DeleteGroup(ctx context.Context, group string) error
	SessionTimeout() time.Duration
}

// Kafka makes the calls that outwait an outage. Client makes single attempts.
type Kafka struct {
	Client Cluster
	Retry  Retrier
}

// Produce writes the batches, repeating those that fail, and leaves in each the offset at which it last landed.
func (k Kafka) Produce(ctx context.Context, batches []kafka.Batch) error {
	pending := make([]*kafka.Batch, len(batches))
	for i := range batches {
		pending[i] = &batches[i]
	}
	return k.Retry.Do(ctx, "write to Kafka", func() error {
		attempt := make([]kafka.Batch, len(pending))
		for i, batch := range pending {
			attempt[i] = *batch
		}
		err := k.Client.Produce(ctx, attempt)
		failed := pending[:0]
		for i, batch := range pending {
			*batch = attempt[i]
			if batch.Err != nil {
				failed = append(failed, batch)
			}
		}
		pending = failed
		return err
	})
}

// ProduceOne writes a batch, and returns the offset at which it last landed.
func (k Kafka) ProduceOne(ctx context.Context, batch kafka.Batch) (landed int64, err error) {
	batches := []kafka.Batch{batch}
	err = k.Produce(ctx, batches)
	return batches[0].Offset, err
}

// CreateTopic makes a topic, unless it exists.
func (k Kafka) CreateTopic(ctx context.Context, topic kafka.TopicSpec) error {
	return k.Retry.Do(ctx, "create topic "+topic.Name, func() error { return k.Client.CreateTopic(ctx, topic) })
}

// Spans reads the extent of each partition.
func (k Kafka) Spans(ctx context.Context, partitions ...kafka.Partition) (map[kafka.Partition]kafka.Span, error) {
	read := func(ctx context.Context) (map[kafka.Partition]kafka.Span, error) {
		return k.Client.Spans(ctx, partitions)
	}
	return Get(ctx, k.Retry, "read Kafka's offsets", read)
}

// Span reads the extent of one partition.
func (k Kafka) Span(ctx context.Context, partition kafka.Partition) (kafka.Span, error) {
	spans, err := k.Spans(ctx, partition)
	return spans[partition], err
}

// Topics describes those of the named topics that exist.
func (k Kafka) Topics(ctx context.Context, names ...string) (map[string]kafka.Topic, error) {
	return Get(ctx, k.Retry, "look up topics", func(ctx context.Context) (map[string]kafka.Topic, error) {
		return k.Client.Topics(ctx, names...)
	})
}

// Topic describes one topic, and says whether it exists.
func (k Kafka) Topic(ctx context.Context, name string) (topic kafka.Topic, exists bool, err error) {
	topics, err := k.Topics(ctx, name)
	topic, exists = topics[name]
	return topic, exists, err
}

// TopicSpans reads the extent of each partition of a topic that must exist.
func (k Kafka) TopicSpans(ctx context.Context, name string) (map[kafka.Partition]kafka.Span, error) {
	topic, exists, err := k.Topic(ctx, name)
	if err != nil {
		return nil, err
	}
	if !exists {
		return nil, &kafka.MissingTopicError{Topic: name}
	}
	return k.Spans(ctx, topic.All()...)
}

// Members describes the members of a group.
func (k Kafka) Members(ctx context.Context, group string) ([]kafka.Member, error) {
	return Get(ctx, k.Retry, "describe group "+group, func(ctx context.Context) ([]kafka.Member, error) {
		return k.Client.Members(ctx, group)
	})
}
