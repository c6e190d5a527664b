package control

import (
	"context"
	"maps"
	"time"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// Barrier waits for a generation's routers and workers to catch up with its source topics.
type Barrier struct {
	Generation *Generation
	Kafka      Kafka
	Catalog    Catalog
	Retry      Retrier
	Log        *zap.Logger
}

// Passage is the state of a generation once a barrier has passed.
type Passage struct {
	// Tallies say what became of each source topic's records.
	Tallies map[string]state.Tally
	Shards  []*state.Progress
	// Latest is an event time that every shard has caught up with, or aggregate.NoTime.
	// It may go back later, but never past Horizon.
	Latest, Horizon int64
	// ReadUntil is when the barrier last looked for the ends of the source topics.
	ReadUntil int64
	// AnnouncedTo is where the models topic ends.
	AnnouncedTo int64

	// sources are the source partitions as the barrier last saw them. Each has been read up to its stable offset.
	sources map[kafka.Partition]kafka.Span
}

// HasRead reports whether all that the source topics held at an earlier passage had been read by this one.
// A passage has not read all of its own if a transaction was open.
func (s *Passage) HasRead(earlier *Passage) bool {
	for partition, span := range earlier.sources {
		if s.sources[partition].Stable < span.End {
			return false
		}
	}
	return true
}

// Pass returns once all that could be read from the source topics at its start has been committed. The time
// is chosen between two passes, so that a backlog never makes active users look silent.
func (b Barrier) Pass(ctx context.Context) (*Passage, error) {
	began := time.Now()
	ends, err := b.sourceEnds(ctx)
	if err != nil {
		return nil, err
	}
	passage, err := b.passEnds(ctx, ends)
	if err != nil {
		return nil, err
	}
	var times fold.Timeline
	for _, shard := range passage.Shards {
		times.Merge(&shard.Timeline)
	}
	latest := min(times.Latest(), time.Now().UnixMicro())
	horizon := min(times.Horizon(), latest)
	if b.Generation.Spec.Clock == spec.WallClock {
		latest = began.UnixMicro()
		horizon = latest
	}

	laterEnds, err := b.sourceEnds(ctx)
	if err != nil {
		return nil, err
	}
	readUntil := time.Now().UnixMicro()
	if !maps.Equal(laterEnds, ends) {
		passage, err = b.passEnds(ctx, laterEnds)
		if err != nil {
			return nil, err
		}
	}
	passage.Latest = latest
	passage.Horizon = horizon
	passage.ReadUntil = readUntil
	return passage, nil
}

func (b Barrier) sourceEnds(ctx context.Context) (map[kafka.Partition]kafka.Span, error) {
	if err := b.adoptNewTopics(ctx); err != nil {
		return nil, err
	}
	partitions, err := b.Kafka.SourcePartitions(ctx, b.Generation.Entry)
	if err != nil {
		return nil, err
	}
	return b.Kafka.Spans(ctx, partitions...)
}

// adoptNewTopics enters a labels topic in the catalog once it exists, and then returns ErrCatalogChanged.
func (b Barrier) adoptNewTopics(ctx context.Context) error {
	absent := b.Generation.AbsentTopics()
	if len(absent) == 0 {
		return nil
	}
	topics, err := b.Kafka.Topics(ctx, absent...)
	if err != nil || len(topics) == 0 {
		return err
	}
	_, err = b.Catalog.Edit(ctx, func(c *state.Catalog) error {
		g := c.Generations[b.Generation.Entry.Name]
		for name, topic := range topics {
			if g == nil || g.Topics[name] != nil {
				continue
			}
			b.Log.Info("a source topic has appeared", zap.String("topic", name))
			entry, err := b.Kafka.FromStart(ctx, topic)
			if err != nil {
				return err
			}
			g.Topics[name] = entry
		}
		return nil
	})
	if err != nil {
		return err
	}
	return ErrCatalogChanged
}

// passEnds waits for the routers to pass ends, and then for the workers to pass all that the routers had sent.
func (b Barrier) passEnds(ctx context.Context, ends map[kafka.Partition]kafka.Span) (*Passage, error) {
	passage := &Passage{sources: ends}
	if err := b.awaitRouters(ctx, ends, passage); err != nil {
		return nil, err
	}
	return passage, b.awaitWorkers(ctx, passage)
}

func (b Barrier) awaitRouters(ctx context.Context, ends map[kafka.Partition]kafka.Span, passage *Passage) error {
	return b.Retry.Until(ctx, "read the routers' positions", func() (bool, error) {
		positions, err := b.Generation.Keys.Positions(ctx)
		if err != nil {
			return false, err
		}
		for partition, span := range ends {
			if topology.SourceOffset(b.Generation.Entry, positions, partition) < span.Stable {
				return false, nil
			}
		}
		passage.Tallies = TalliesByTopic(positions)
		return true, nil
	})
}

func (b Barrier) awaitWorkers(ctx context.Context, passage *Passage) error {
	g := b.Generation
	erasures, models := topology.ErasuresPartition(g.Pipeline), topology.ModelsPartition(g.Pipeline)
	shards := kafka.Topic{Name: g.ShardTopic(), Partitions: g.Spec.Shards}.All()
	spans, err := b.Kafka.Spans(ctx, append(shards, erasures, models)...)
	if err != nil {
		return err
	}
	passage.AnnouncedTo = spans[models].End
	return b.Retry.Until(ctx, "read the shards' progress", func() (bool, error) {
		passage.Shards, err = g.Keys.Progress(ctx)
		for index, shard := range passage.Shards {
			stored := g.ShardOffset(index, shard) >= spans[g.ShardPartition(index)].End
			erased := shard.Erased >= spans[erasures].Stable
			if !stored || !erased {
				return false, nil
			}
		}
		return true, err
	})
}

// TalliesByTopic adds up what became of the records of each topic's partitions.
func TalliesByTopic(positions map[string]state.Position) map[string]state.Tally {
	tallies := map[string]state.Tally{}
	for stream, position := range positions {
		topic := topology.TopicOfStream(stream)
		sum := tallies[topic]
		sum.Add(position.Tally)
		tallies[topic] = sum
	}
	return tallies
}

// AwaitShards returns once each shard has been seen to meet a condition. It gives up when abandon, unless nil, fails.
func AwaitShards(
	ctx context.Context, retry Retrier, keys *state.Keyspace,
	condition func(index int, shard *state.Progress) bool, abandon func() error,
) error {
	done := map[int]bool{}
	return retry.Until(ctx, "read the shards' progress", func() (bool, error) {
		shards, err := keys.Progress(ctx)
		if err != nil {
			return false, err
		}
		for index, shard := range shards {
			if condition(index, shard) {
				done[index] = true
			}
		}
		if len(done) < len(shards) && abandon != nil {
			return false, abandon()
		}
		return len(done) == len(shards), nil
	})
}
