package admin

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/state"
)

// noteCompleteness records from when each feature has all of its events, for those that lack the earlier ones.
func (a *Admin) noteCompleteness(ctx context.Context, g, live *state.Generation, plan *aggregate.Plan) error {
	if len(g.Archives) > 0 {
		return nil
	}
	bySource := map[string]time.Time{}
	var latest time.Time
	for i, source := range g.Spec.Sources {
		from, err := a.historyStart(ctx, g, source, plan.Source(i))
		if err != nil {
			return err
		}
		bySource[source.Name] = from
		latest = later(latest, from)
	}
	g.CompleteFrom = map[string]time.Time{}
	for _, f := range g.Spec.Features {
		from := bySource[f.Source]
		switch {
		case g.Carry != nil && slices.Contains(g.Carry.Unchanged, f.Name):
			from = live.CompleteFrom[f.Name]
		case g.Carry != nil && slices.Contains(g.Carry.Features, f.Name): // it may read any of the carried ones
			from = time.Time{}
			for _, carried := range live.CompleteFrom {
				from = later(from, carried)
			}
		case f.Expr != "":
			from = latest
		}
		if !from.IsZero() {
			g.CompleteFrom[f.Name] = from
		}
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// historyStart is the time from which a generation reads all of a source's events, or zero if it reads every one.
func (a *Admin) historyStart(
	ctx context.Context, g *state.Generation, source *spec.Source, compiled *decode.Source,
) (time.Time, error) {
	topic, start := g.Topics[source.Topic], g.Since
	if topic == nil {
		return start, nil
	}
	decoder := compiled.NewDecoder()
	decoder.UseRegistry(a.Registry())
	var known bool
	for index, floor := range topic.Floor {
		first, err := a.firstEventTime(ctx, decoder, kafka.Partition{Topic: source.Topic, Index: index}, floor)
		if err != nil {
			return start, err
		}
		known = known || !first.IsZero()
		start = later(start, first)
	}
	if len(topic.Floor) > 0 && !known && start.IsZero() {
		return g.Created.Truncate(time.Second), nil // retention has left nothing
	}
	return start, nil
}

// firstEventTime is that of the first event from an offset on, or zero if none is near it.
func (a *Admin) firstEventTime(
	ctx context.Context, decoder *decode.Decoder, partition kafka.Partition, from int64,
) (first time.Time, err error) {
	const near = 1000
	span, err := a.Kafka.Span(ctx, partition)
	if err != nil {
		return first, err
	}
	from = max(from, span.Start)
	err = a.Kafka.Client.ReadRange(ctx, partition, from, min(span.Stable, from+near), func(record *kafka.Record) error {
		events, err := decoder.Decode(new(topology.MessageView).Of(record), math.MaxInt64)
		if err != nil || events[0].Removed {
			return nil //nolint:nilerr // a rejected record only tells nothing
		}
		first = time.UnixMicro(events[0].Time).UTC()
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return first, nil
	}
	return first, err
}
