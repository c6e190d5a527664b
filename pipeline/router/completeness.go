package router

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

// CompleteFrom says from when each of a new candidate's features will have all of its events, for those that will
// lack the earlier ones.
func (g *Group) CompleteFrom(ctx context.Context, live *state.Generation) (map[string]time.Time, error) {
	entry := g.Generation.Entry
	if len(entry.Archives) > 0 {
		return nil, nil
	}
	bySource := map[string]time.Time{}
	var latest time.Time
	for i, source := range entry.Spec.Sources {
		from, err := g.historyStart(ctx, source, g.Generation.Plan.Source(i))
		if err != nil {
			return nil, err
		}
		bySource[source.Name] = from
		latest = later(latest, from)
	}
	complete := map[string]time.Time{}
	for _, f := range entry.Spec.Features {
		from := bySource[f.Source]
		switch {
		case entry.Carry != nil && slices.Contains(entry.Carry.Unchanged, f.Name):
			from = live.CompleteFrom[f.Name]
		case entry.Carry != nil && slices.Contains(entry.Carry.Features, f.Name): // it may read any of the carried ones
			from = time.Time{}
			for _, carried := range live.CompleteFrom {
				from = later(from, carried)
			}
		case f.Expr != "":
			from = latest
		}
		if !from.IsZero() {
			complete[f.Name] = from
		}
	}
	return complete, nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// historyStart is the time from which a generation reads all of a source's events, or zero if it reads every one.
func (g *Group) historyStart(ctx context.Context, source *spec.Source, compiled *decode.Source) (time.Time, error) {
	entry := g.Generation.Entry
	topic, start := entry.Topics[source.Topic], entry.Since
	if topic == nil {
		return start, nil
	}
	decoder := compiled.NewDecoder()
	decoder.UseRegistry(g.Registry)
	var known bool
	for index, floor := range topic.Floor {
		first, err := g.firstEventTime(ctx, decoder, kafka.Partition{Topic: source.Topic, Index: index}, floor)
		if err != nil {
			return start, err
		}
		known = known || !first.IsZero()
		start = later(start, first)
	}
	if len(topic.Floor) > 0 && !known && start.IsZero() {
		return entry.Created.Truncate(time.Second), nil // retention has left nothing
	}
	return start, nil
}

var errEnough = errors.New("enough has been read")

// firstEventTime is that of the first event from an offset on, or zero if none is near it.
func (g *Group) firstEventTime(
	ctx context.Context, decoder *decode.Decoder, partition kafka.Partition, from int64,
) (first time.Time, err error) {
	const near = 1000
	span, err := g.Kafka.Span(ctx, partition)
	if err != nil {
		return first, err
	}
	from = max(from, span.Start)
	err = g.Kafka.Client.ReadRange(ctx, partition, from, min(span.Stable, from+near), func(record *kafka.Record) error {
		events, err := decoder.Decode(new(topology.MessageView).Of(record), math.MaxInt64)
		if err == nil && !events[0].Removed {
			first = time.UnixMicro(events[0].Time).UTC()
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return first, nil
	}
	return first, err
}
