package trainer

import (
	"context"
	"time"

	"go.uber.org/zap"

	"shoal/internal/retry"
	"shoal/pipeline/control"
	"shoal/stages/describe"
	"shoal/state"
)

// recordHistory notes the generation's counts until ctx ends. It runs beside the training, which a backlog
// holds at its barrier just when throughput is of most interest. A failed note only leaves a hole.
// A candidate keeps no history, as its segments' ids are provisional: it inherits the live one's when promoted.
func (r Role) recordHistory(ctx context.Context, owner *state.Owner) {
	keys := r.Generation.Keys
	for r.Generation.Live && ctx.Err() == nil {
		moment, err := keys.Now(ctx, r.Generation.Entry.Slots)
		if err == nil {
			err = keys.AddMoment(ctx, owner, moment)
		}
		if control.IgnoreCancel(ctx, err) != nil {
			r.Log.Debug("cannot add to the history", zap.Error(err))
		}
		_ = retry.Sleep(ctx, time.Until(control.NextTick(state.Spans[0].Step))) // the loop tests ctx
	}
}

// recordMovement adds a report's sample to the history of moves, and returns that history.
func (t *trainer) recordMovement(ctx context.Context, in describe.Input) (describe.Movements, error) {
	if !t.generation.Live {
		return nil, nil
	}
	keys := t.generation.Keys
	movement, err := control.Get(ctx, t.retry, "read the history of moves", keys.Movement)
	if err != nil {
		return nil, err
	}
	movement.AddSampled(in)
	save := func() error { return keys.SetMovement(ctx, t.owner, movement) }
	return movement, t.retry.Do(ctx, "save the history of moves", save)
}

func (t *trainer) inheritHistory(ctx context.Context, live *control.Generation) error {
	inherit := func() error { return t.generation.Keys.InheritHistory(ctx, t.owner, live.Keys) }
	return t.retry.Do(ctx, "copy the live history", inherit)
}
