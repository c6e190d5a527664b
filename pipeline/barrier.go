package pipeline

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// survey is the state of a generation once a barrier has passed.
type survey struct {
	tallies map[string]state.Tally
	shards  []*state.Progress
	// latest is an event time that every shard has caught up with, or aggregate.NoTime.
	latest      int64
	announcedTo int64
}

// errRestarting says that the catalog has been edited, and this build is about to be replaced.
var errRestarting = errors.New("the build is restarting")

// barrier returns once all that was in the source topics at its start has been committed. The time
// is chosen between two passes, so that a backlog never makes active users look silent.
func (b *build) barrier(ctx context.Context) (*survey, error) {
	wall := nowMicros()
	ends, err := b.sourceEnds(ctx)
	if err != nil {
		return nil, err
	}
	s, err := b.pass(ctx, ends)
	if err != nil {
		return nil, err
	}
	var times fold.Timeline
	for _, shard := range s.shards {
		times.Merge(&shard.Timeline)
	}
	latest := min(times.Latest(), nowMicros())
	if b.Spec.Clock == spec.WallClock {
		latest = wall
	}
	if later, err := b.sourceEnds(ctx); err != nil {
		return nil, err
	} else if !maps.Equal(later, ends) {
		if s, err = b.pass(ctx, later); err != nil {
			return nil, err
		}
	}
	s.latest = latest
	return s, nil
}

func (b *build) sourceEnds(ctx context.Context) (map[broker.Partition]int64, error) {
	if err := b.adoptNewTopics(ctx); err != nil {
		return nil, err
	}
	partitions, err := b.sourcePartitions(ctx, b.Generation)
	if err != nil {
		return nil, err
	}
	spans, err := b.spans(ctx, partitions...)
	ends := make(map[broker.Partition]int64, len(spans))
	for partition, span := range spans {
		ends[partition] = span.Stable
	}
	return ends, err
}

func (b *build) absentTopics() []string {
	return slices.DeleteFunc(SourceTopics(b.Spec), func(topic string) bool { return b.Topics[topic] != nil })
}

// adoptNewTopics enters a labels topic in the catalog once it exists.
func (b *build) adoptNewTopics(ctx context.Context) error {
	absent := b.absentTopics()
	if len(absent) == 0 {
		return nil
	}
	topics, err := b.topics(ctx, absent...)
	if err != nil || len(topics) == 0 {
		return err
	}
	_, err = b.editCatalog(ctx, func(c *state.Catalog) (err error) {
		for name, topic := range topics {
			if g := c.Generations[b.Generation.Name]; g != nil && g.Topics[name] == nil && err == nil {
				b.log.Info("a source topic has appeared", zap.String("topic", name))
				g.Topics[name], err = b.fromStart(ctx, topic)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return errRestarting
}

// pass waits for the routers to pass ends, and then for the workers to pass all that the routers had sent.
func (b *build) pass(ctx context.Context, ends map[broker.Partition]int64) (*survey, error) {
	s := &survey{latest: aggregate.NoTime}
	err := b.retry(ctx, "read the routers' positions", func() error {
		positions, err := b.state.Positions(ctx)
		for partition, end := range ends {
			if sourceOffset(b.Generation, positions, partition) < end {
				return until(false, err)
			}
		}
		s.tallies = talliesByTopic(positions)
		return err
	})
	if err != nil {
		return nil, err
	}
	spans, err := b.spans(ctx, append(b.shardPartitions(), b.erasuresPartition(), b.modelsPartition())...)
	if err != nil {
		return nil, err
	}
	s.announcedTo = spans[b.modelsPartition()].End
	return s, b.retry(ctx, "read the shards' progress", func() (err error) {
		s.shards, err = b.state.Progress(ctx)
		for index, shard := range s.shards {
			end := spans[broker.Partition{Topic: b.shardTopic, Index: index}].End
			if shardOffset(b.Topics[b.shardTopic], index, shard) < end || shard.Erased < spans[b.erasuresPartition()].Stable {
				return errNotYet
			}
		}
		return err
	})
}

func talliesByTopic(positions map[string]state.Position) map[string]state.Tally {
	tallies := map[string]state.Tally{}
	for stream, position := range positions {
		topic, _, _ := strings.Cut(stream, "/")
		sum := tallies[topic]
		sum.Add(position.Tally)
		tallies[topic] = sum
	}
	return tallies
}

func census(shards []*state.Progress) (c state.Census) {
	for _, shard := range shards {
		c.Rows, c.Events, c.Labels = c.Rows+shard.Rows, c.Events+shard.Events, c.Labels+shard.Labels
	}
	return c
}

// swept waits until each shard has been seen to have swept at the epoch or later, and to have
// published all that it found. A shard of the live generation must also agree with audience,
// and account for all that its changes partition now holds.
func (p *Pipeline) swept(ctx context.Context, b *state.Build, epoch int64, audience *state.Audience, stillWanted func() error) error {
	var changes map[broker.Partition]broker.Span
	if audience != nil {
		var err error
		if changes, err = p.wholeTopic(ctx, ChangesTopic(p.name)); err != nil {
			return err
		}
	}
	done := map[int]bool{}
	return p.retry(ctx, "read the shards' progress", func() error {
		shards, err := b.Progress(ctx)
		if err != nil {
			return err
		}
		for index, shard := range shards {
			end := changes[broker.Partition{Topic: ChangesTopic(p.name), Index: index}].End
			if shard.Swept >= epoch && !shard.Unpublished && (audience == nil || shard.Audience == *audience && shard.Published >= end) {
				done[index] = true
			}
		}
		if len(done) == len(shards) {
			return nil
		}
		return until(false, stillWanted())
	})
}
