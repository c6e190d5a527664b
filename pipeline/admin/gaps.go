package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// topicGaps are the partitions of one topic in which a generation's position is outside the log.
type topicGaps struct {
	name string
	gaps []state.Loss
	// resumeAt holds, for every partition, the offset inside the log that is nearest to the position.
	resumeAt map[int]int64
}

func (a *Admin) findGaps(ctx context.Context, g *state.Generation) (found []topicGaps, err error) {
	topics, err := a.Kafka.Topics(ctx, slices.Collect(maps.Keys(g.Topics))...)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if topics[name].ID != g.Topics[name].ID {
			continue
		}
		some, err := a.findGapsIn(ctx, g, topics[name])
		if err != nil {
			return nil, err
		}
		if len(some.gaps) > 0 {
			found = append(found, some)
		}
	}
	return found, nil
}

func (a *Admin) findGapsIn(ctx context.Context, g *state.Generation, topic kafka.Topic) (topicGaps, error) {
	found := topicGaps{name: topic.Name, resumeAt: map[int]int64{}}
	offsets, err := a.offsets(ctx, g, topic)
	if err != nil {
		return found, err
	}
	spans, err := a.Kafka.Spans(ctx, topic.All()...)
	if err != nil {
		return found, err
	}
	for _, partition := range topic.All() {
		span, from := spans[partition], offsets[partition.Index]
		to := min(max(from, span.Start), span.End)
		found.resumeAt[partition.Index] = to
		if to == from {
			continue
		}
		// The name has where the gap starts, since retention may lengthen it before the operator has answered.
		found.gaps = append(found.gaps, state.Loss{
			Kind:       state.Gap,
			Name:       fmt.Sprintf("%s:%d@%d", topic.Name, partition.Index, from),
			Generation: g.Name,
			Topic:      topic.Name,
			Partition:  partition.Index,
			From:       from,
			To:         to,
		})
	}
	return found, nil
}

// offsets returns, by partition, the next record that a generation must read from a source topic or its shard topic.
func (a *Admin) offsets(ctx context.Context, g *state.Generation, topic kafka.Topic) ([]int64, error) {
	offsets := make([]int64, topic.Partitions)
	if topic.Name == topology.ShardTopic(a.Pipeline, g.Name) {
		shards, err := a.Store.Keyspace(g).Progress(ctx)
		for index, progress := range shards[:min(len(shards), len(offsets))] {
			offsets[index] = topology.ShardOffset(g.Topics[topic.Name], index, progress)
		}
		return offsets, err
	}
	positions, err := a.Store.Keyspace(g).Positions(ctx)
	for _, partition := range topic.All() {
		offsets[partition.Index] = topology.SourceOffset(g, positions, partition)
	}
	return offsets, err
}
