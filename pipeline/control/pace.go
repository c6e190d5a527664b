package control

import (
	"context"
	"errors"
	"time"
)

const (
	// FeedPace is how often a process reads the trainer's decisions.
	FeedPace = 200 * time.Millisecond
	// CatalogPace is how often a process reads the catalog.
	CatalogPace = 2 * FeedPace
	// DrainTime is how long work in hand may go on after a rebalance or a signal.
	DrainTime = 5 * time.Second
)

// NextTick is the next multiple of pace. Periodic work that falls due together wakes an idle process once.
func NextTick(pace time.Duration) time.Time {
	now := time.Now()
	wait := now.Truncate(pace).Add(pace).Sub(now)
	return now.Add(wait) // which keeps the monotonic reading that Truncate drops
}

// Draining returns a context that outlives ctx by a few seconds, for finishing the work in hand.
func Draining(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(DrainTime, cancel) })
	return longer, func() {
		stop()
		cancel()
	}
}

// IgnoreCancel drops the error that ctx's own end has caused.
func IgnoreCancel(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
