package pipeline

import (
	"context"

	"go.uber.org/zap"

	"shoal/pipeline/broker"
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

func (p *Pipeline) acceptLosses(ctx context.Context, g *state.Generation, accept Accept) error {
	for name, known := range g.Topics {
		if !accept.Gap && accept.Topics[name] == "" {
			continue
		}
		topics, err := p.topics(ctx, name)
		if err != nil {
			return err
		}
		topic, exists := topics[name]
		if exists && topic.ID != known.ID && accept.Topics[name] != "" {
			p.log.Warn("accepting a recreated topic", zap.String("topic", name), zap.String("as", accept.Topics[name]))
			if known.ID = topic.ID; accept.Topics[name] == NewTopic {
				known.Incarnation, known.Floor = known.Incarnation+1, nil
			}
		}
		if exists && topic.ID == known.ID && accept.Gap {
			if err := p.acceptGaps(ctx, g, topic); err != nil {
				return err
			}
		}
	}
	return nil
}

// acceptGaps moves each position that is outside its partition to the nearest offset inside.
func (p *Pipeline) acceptGaps(ctx context.Context, g *state.Generation, topic broker.Topic) error {
	offsets, err := p.offsets(ctx, g, topic)
	if err != nil {
		return err
	}
	spans, err := p.spans(ctx, topic.All()...)
	if err != nil {
		return err
	}
	floor, moved, truncated := map[int]int64{}, false, false
	for partition, span := range spans {
		offset := offsets[partition.Index]
		if floor[partition.Index] = min(max(offset, span.Start), span.End); floor[partition.Index] != offset {
			p.log.Warn("accepting a gap", zap.Stringer("partition", partition), zap.Int64("from", offset), zap.Int64("to", floor[partition.Index]))
			moved, truncated = true, truncated || offset > span.End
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
func (p *Pipeline) offsets(ctx context.Context, g *state.Generation, topic broker.Topic) ([]int64, error) {
	offsets := make([]int64, topic.Partitions)
	if topic.Name == ShardTopic(p.name, g.Name) {
		shards, err := p.store.Build(g).Progress(ctx)
		for index, progress := range shards[:min(len(shards), len(offsets))] {
			offsets[index] = shardOffset(g.Topics[topic.Name], index, progress)
		}
		return offsets, err
	}
	positions, err := p.store.Build(g).Positions(ctx)
	for _, partition := range topic.All() {
		offsets[partition.Index] = sourceOffset(g, positions, partition)
	}
	return offsets, err
}
