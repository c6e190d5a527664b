// Package retry owns the pace at which a call is repeated. Its callers decide what is worth repeating.
package retry

import (
	"context"
	"time"
)

const (
	shortestPause = 10 * time.Millisecond
	longestPause  = 250 * time.Millisecond
)

// Until repeats attempt, with growing pauses, until it is done, it returns an error, or ctx ends.
func Until(ctx context.Context, attempt func() (done bool, err error)) error {
	for pause := shortestPause; ; pause = min(pause*13/10, longestPause) {
		done, err := attempt()
		if done || err != nil {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// Sleep waits for d, or fails when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
