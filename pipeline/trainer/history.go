package trainer

import (
	"context"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/state"
)

// recordHistory notes the generation's counts until ctx ends. It runs beside the training, which a backlog
// holds at its barrier just when throughput is of most interest. A failed note only leaves a hole.
func (r Role) recordHistory(ctx context.Context, owner *state.Owner) {
	keys := r.Generation.Keys
	for ctx.Err() == nil {
		moment, err := keys.Now(ctx, r.Generation.Entry.Slots)
		if err == nil {
			err = keys.AddMoment(ctx, owner, moment)
		}
		if control.IgnoreCancel(ctx, err) != nil {
			r.Log.Debug("cannot add to the history", zap.Error(err))
		}
		_ = control.Sleep(ctx, time.Until(control.NextTick(state.Spans[0].Step))) // the loop tests ctx
	}
}
