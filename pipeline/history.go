package pipeline

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"shoal/stages/assign"
	"shoal/state"
)

// chronicledSegments bounds a moment: it holds the sizes of only so many of a segmentation's largest segments.
const chronicledSegments = 32

// chronicle notes the generation's counts until ctx ends. It runs beside the trainer, which a backlog
// holds at its barrier just when throughput is of most interest. A failed note only leaves a gap.
func (b *build) chronicle(ctx context.Context, owner *state.Owner) {
	for step := state.Spans[0].Step; ctx.Err() == nil; {
		moment, err := momentOf(ctx, b.state, b.Slots)
		if err == nil {
			err = b.state.AddMoment(ctx, owner, moment)
		}
		if quiet(ctx, err) != nil {
			b.log.Debug("cannot add to the history", zap.Error(err))
		}
		_ = sleep(ctx, time.Until(onTheBeat(step))) // the loop tests ctx
	}
}

func momentOf(ctx context.Context, b *state.Build, slots []string) (state.Moment, error) {
	shards, err := b.Progress(ctx)
	if err != nil {
		return state.Moment{}, err
	}
	counts := census(shards)
	m := state.Moment{At: time.Now().UTC(), Users: counts.Rows, Events: counts.Events, Sizes: map[string]map[string]int64{}}
	for name, sizes := range sizesOf(shards, slots) {
		ids := slices.SortedFunc(maps.Keys(sizes), func(a, b assign.ID) int { return cmp.Or(cmp.Compare(sizes[b], sizes[a]), cmp.Compare(a, b)) })
		m.Sizes[name] = map[string]int64{}
		for _, id := range ids[:min(len(ids), chronicledSegments)] {
			m.Sizes[name][id.String()] = sizes[id]
		}
	}
	return m, nil
}

// History returns the generation's counts over a span, oldest first. The last moment is now.
func (v *View) History(ctx context.Context, span state.Span) ([]state.Moment, error) {
	moments, err := v.state.History(ctx, span)
	if err != nil {
		return nil, err
	}
	now, err := momentOf(ctx, v.state, v.Generation.Slots)
	return append(moments, now), err
}

// Segmentations lists the segments and their sizes, from Redis alone.
func (v *View) Segmentations(ctx context.Context) ([]Segmentation, error) {
	shards, err := v.state.Progress(ctx)
	if err != nil {
		return nil, err
	}
	var s Status
	v.describeSegments(&s, sizesOf(shards, v.Generation.Slots))
	return s.Segmentations, nil
}
