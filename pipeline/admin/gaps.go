package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"shoal/pipeline/control"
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
	// read is what the generation has read of each since its floor.
	read []state.OffsetRange
}

func (a *Admin) findGaps(ctx context.Context, g *state.Generation) (found []topicGaps, err error) {
	topics, err := a.Kafka.Topics(ctx, slices.Collect(maps.Keys(g.Topics))...)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(topics)) {
		if !g.Topics[name].Is(topics[name].ID) {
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
		span, from := spans[partition], offsets[partition.Index].offset
		end, err := a.intactUntil(ctx, partition, offsets[partition.Index].epoch, span)
		if err != nil {
			return found, err
		}
		if end < offsets[partition.Index].reached {
			from = offsets[partition.Index].reached
		}
		to := max(min(from, end), span.Start)
		found.resumeAt[partition.Index] = to
		floor := g.Topics[topic.Name].Floor[partition.Index]
		found.read = append(found.read, state.OffsetRange{Partition: partition.Index, From: floor, To: min(from, to)})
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

// intactUntil is where the records of a leader epoch end in the log. An election may have cut it there.
func (a *Admin) intactUntil(ctx context.Context, p kafka.Partition, epoch kafka.Epoch, span kafka.Span) (int64, error) {
	if epoch == 0 {
		return span.End, nil
	}
	end, err := control.Get(ctx, a.Retry, "read Kafka's offsets", func(ctx context.Context) (int64, error) {
		return a.Kafka.Client.EpochEnd(ctx, p, epoch)
	})
	if end < 0 {
		end = span.End
	}
	return min(end, span.End), err
}

type position struct {
	offset int64
	// reached is past offset for a shard that has records to redo. epoch is that of the record before it.
	reached int64
	epoch   kafka.Epoch
}

// offsets returns, by partition, the next record that a generation must read from a source topic or its shard topic.
func (a *Admin) offsets(ctx context.Context, g *state.Generation, topic kafka.Topic) ([]position, error) {
	offsets := make([]position, topic.Partitions)
	if topic.Name == topology.ShardTopic(a.Pipeline, g.Name) {
		shards, err := a.Store.Keyspace(g).Progress(ctx)
		for index, progress := range shards[:min(len(shards), len(offsets))] {
			offsets[index].offset = topology.ShardOffset(g.Topics[topic.Name], index, progress)
			if progress.Incarnation == g.Topics[topic.Name].Incarnation && progress.Folded >= offsets[index].offset {
				offsets[index].reached, offsets[index].epoch = progress.Folded, progress.LeaderEpoch
			}
		}
		return offsets, err
	}
	positions, err := a.Store.Keyspace(g).Positions(ctx)
	for _, partition := range topic.All() {
		offset := topology.SourceOffset(g, positions, partition)
		stored := positions[topology.Stream(g, partition)].Leader
		offsets[partition.Index] = position{offset, offset, g.Topics[topic.Name].EpochAt(offset, stored)}
	}
	return offsets, err
}
