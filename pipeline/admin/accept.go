package admin

import (
	"context"

	"go.uber.org/zap"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// Accept lists what an operator has decided about faults that Shoal cannot judge. Each applies
// once, to what is found when the process starts.
type Accept struct {
	// Gap carries on past records that left a topic before they were read.
	Gap bool
	// Topics says of each recreated topic whether it is NewTopic or MirrorTopic.
	Topics map[string]string
}

// What a recreated topic may be.
const (
	NewTopic    = "new"
	MirrorTopic = "mirror"
)

func (a *Admin) acceptLosses(ctx context.Context, g *state.Generation, accept Accept) error {
	for name, known := range g.Topics {
		recreatedAs := accept.Topics[name]
		if !accept.Gap && recreatedAs == "" {
			continue
		}
		topic, exists, err := a.Kafka.Topic(ctx, name)
		if err != nil {
			return err
		}
		if !exists {
			continue
		}
		if topic.ID != known.ID && recreatedAs != "" {
			a.Log.Warn("accepting a recreated topic", zap.String("topic", name), zap.String("as", recreatedAs))
			known.ID = topic.ID
			if recreatedAs == NewTopic {
				known.Incarnation++
				known.Floor = nil
			}
		}
		if topic.ID == known.ID && accept.Gap {
			if err := a.acceptGaps(ctx, g, topic); err != nil {
				return err
			}
		}
	}
	return nil
}

// acceptGaps moves each position that is outside its partition to the nearest offset inside.
func (a *Admin) acceptGaps(ctx context.Context, g *state.Generation, topic kafka.Topic) error {
	offsets, err := a.offsets(ctx, g, topic)
	if err != nil {
		return err
	}
	spans, err := a.Kafka.Spans(ctx, topic.All()...)
	if err != nil {
		return err
	}
	floor := map[int]int64{}
	var moved, truncated bool
	for partition, span := range spans {
		from := offsets[partition.Index]
		to := min(max(from, span.Start), span.End)
		floor[partition.Index] = to
		if to != from {
			a.Log.Warn("accepting a gap", zap.Stringer("partition", partition), zap.Int64("from", from), zap.Int64("to", to))
			moved = true
			truncated = truncated || from > span.End
		}
	}
	if moved {
		g.Topics[topic.Name].Floor = floor
	}
	if truncated { // offsets will be used again, so the old high-water marks must not apply
		g.Topics[topic.Name].Incarnation++
	}
	return nil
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
