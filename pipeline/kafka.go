package pipeline

import (
	"context"
	"iter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
)

// cluster is a *broker.Client, except in the simulation.
type cluster interface {
	Topics(ctx context.Context, names ...string) (map[string]broker.Topic, error)
	CreateTopic(ctx context.Context, spec broker.TopicSpec) error
	DeleteTopic(ctx context.Context, name string) error
	Spans(ctx context.Context, partitions []broker.Partition) (map[broker.Partition]broker.Span, error)
	OffsetsAt(ctx context.Context, partitions []broker.Partition, at time.Time) (map[broker.Partition]int64, error)
	Produce(ctx context.Context, batches []broker.Batch) error
	NewReader(ctx context.Context, from map[broker.Partition]int64, o broker.ReadOptions) *broker.Reader
	ReadRange(ctx context.Context, p broker.Partition, from, to int64, visit func(*kgo.Record) error) error
	Member(ctx context.Context, group string, topics []string, serve func(context.Context, *broker.Assignment) error) error
	Members(ctx context.Context, group string) ([]broker.Member, error)
	DeleteGroup(ctx context.Context, group string) error
}

// produce writes the batches, repeating those that fail, and leaves in each the offset at which it last landed.
func (p *Pipeline) produce(ctx context.Context, batches ...broker.Batch) error {
	pending := make([]int, len(batches))
	for i := range pending {
		pending[i] = i
	}
	return p.retry(ctx, "write to Kafka", func() error {
		attempt := make([]broker.Batch, len(pending))
		for i, at := range pending {
			attempt[i] = batches[at]
		}
		err := p.kafka.Produce(ctx, attempt)
		failed := pending[:0]
		for i, at := range pending {
			if batches[at] = attempt[i]; attempt[i].Err != nil {
				failed = append(failed, at)
			}
		}
		pending = failed
		return err
	})
}

func (p *Pipeline) produceOne(ctx context.Context, batch broker.Batch) (landed int64, err error) {
	batches := []broker.Batch{batch}
	err = p.produce(ctx, batches...)
	return batches[0].Offset, err
}

// batchesOf cuts any number of messages into batches that a broker accepts.
func batchesOf(partition broker.Partition, messages []broker.Message) iter.Seq[broker.Batch] {
	return func(yield func(broker.Batch) bool) {
		for rest := messages; len(rest) > 0; {
			n, size := 1, rest[0].Size()
			for ; n < len(rest) && size+rest[n].Size() <= broker.MaxBatchBytes; n++ {
				size += rest[n].Size()
			}
			if !yield(broker.Batch{Partition: partition, Messages: rest[:n]}) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (p *Pipeline) spans(ctx context.Context, partitions ...broker.Partition) (map[broker.Partition]broker.Span, error) {
	return get(ctx, p, "read Kafka's offsets", func(ctx context.Context) (map[broker.Partition]broker.Span, error) {
		return p.kafka.Spans(ctx, partitions)
	})
}

func (p *Pipeline) span(ctx context.Context, partition broker.Partition) (broker.Span, error) {
	spans, err := p.spans(ctx, partition)
	return spans[partition], err
}

func (p *Pipeline) topics(ctx context.Context, names ...string) (map[string]broker.Topic, error) {
	return get(ctx, p, "look up topics", func(ctx context.Context) (map[string]broker.Topic, error) {
		return p.kafka.Topics(ctx, names...)
	})
}
