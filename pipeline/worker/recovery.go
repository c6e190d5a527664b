package worker

import (
	"context"
	"time"

	"shoal/pipeline/control"
	"shoal/stages/changelog"
	"shoal/stages/fold"
	"shoal/state"
)

// A recovery follows a restore or a failover that lost commits whose changes were published. Consumers are then ahead
// of the rows, and must hear nothing that is not news (promise 4). So the shard:
//
//  1. takes on, silently, the segments that consumers last heard;
//  2. folds what it had lost without rescoring anyone, until the trainer has passed a barrier and set the clock;
//  3. sweeps, and publishes the differences that are left with the cause resync.
type recovery struct {
	// request is this owner's request for a barrier, or 0 before it has asked.
	request   int64
	requested time.Time
}

// requestPatience is how long a request may go unseen in the feed before it is taken as lost to a failover.
const requestPatience = 5 * control.FeedPace

// beginRecovery is stored by the next commit. version is the last one that Redis remembered.
func (w *Worker) beginRecovery(ctx context.Context, version int64) error {
	w.log.Warn("Redis has lost commits whose changes were published; staying quiet until the shard has caught up")
	if !w.adopting() {
		w.progress.Recovery = &state.Recovery{Adopting: true, Version: version}
	}
	w.progress.Swept = 0
	w.progress.Sweep = state.Sweep{}
	w.recovery = recovery{}
	span, err := w.kafka.Span(ctx, w.partition())
	w.endAtClaim = span.End
	return err
}

// adopting is true in a recovery's first step.
func (w *Worker) adopting() bool { return w.progress.Recovery != nil && w.progress.Recovery.Adopting }

// catchingUp is true in a recovery's second step.
func (w *Worker) catchingUp() bool {
	if w.progress.Recovery == nil {
		return false
	}
	return w.recovery.request == 0 || w.snapshot.Control.Answered < w.recovery.request || !w.caughtUp()
}

func (w *Worker) recoveryDue() (at time.Time, wanted bool) {
	unheard := w.recovery.request == 0 || w.snapshot.Asked < w.recovery.request
	return w.recovery.requested.Add(requestPatience), w.progress.Recovery != nil && unheard
}

func (w *Worker) requestBarrier(ctx context.Context) (err error) {
	w.recovery.request, err = control.Get(ctx, w.retry, "ask for a barrier", w.generation.Keys.Ask)
	w.recovery.requested = time.Now()
	return err
}

// adopt makes a user's row say what consumers last heard.
func (c *commit) adopt(user, head []byte, heard fold.Heard) (*fold.Result, error) {
	result, err := c.folder.Adopt(user, head, heard)
	if err == nil {
		c.count(result)
	}
	return result, err
}

// markResync gives a recovery's moves their cause. The one that they had at the time is no longer known.
func markResync(result *fold.Result) {
	for i := range result.Changes {
		if change := &result.Changes[i]; change.Cause != changelog.First {
			change.Cause = changelog.Resync
		}
	}
}
