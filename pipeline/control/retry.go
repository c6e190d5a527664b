// Package control owns what the roles share: the retry loop, retried calls to Kafka and the catalog, the feed that
// carries the trainer's decisions to the workers, barriers, health and metrics. A role takes each as a named field.
package control

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"shoal/internal/retry"
	"shoal/pipeline/kafka"
	"shoal/state"
)

// warningPace is how often a call that keeps failing is logged.
const warningPace = 10 * time.Second

// Retrier repeats calls to Kafka, Redis or the schema registry. The `doing` that its methods take completes
// the sentence "cannot …", in the log and in errors.
type Retrier struct {
	Log *zap.Logger
	// OnRetry, unless nil, hears of each failure that is retried.
	OnRetry func()
}

// With returns a Retrier whose log lines also carry the fields.
func (r Retrier) With(fields ...zap.Field) Retrier {
	r.Log = r.Log.With(fields...)
	return r
}

// Do repeats call until it succeeds, fails for good, or ctx ends.
func (r Retrier) Do(ctx context.Context, doing string, call func() error) error {
	return r.Until(ctx, doing, func() (bool, error) { return true, call() })
}

// Until polls condition until it holds, fails for good, or ctx ends.
func (r Retrier) Until(ctx context.Context, doing string, condition func() (bool, error)) error {
	var warned time.Time
	return retry.Until(ctx, func() (bool, error) {
		holds, err := condition()
		Heartbeat(ctx)
		switch {
		case err == nil && holds:
			return true, nil
		case ctx.Err() != nil:
			return false, ctx.Err()
		case err != nil && !retriable(err):
			return false, fmt.Errorf("%s: %w", doing, err)
		}
		if err != nil && r.OnRetry != nil {
			r.OnRetry()
		}
		if err != nil && time.Since(warned) > warningPace {
			r.Log.Warn("cannot "+doing+"; retrying", zap.Error(err))
			warned = time.Now()
		}
		return false, nil
	})
}

// Get is Retrier.Do for a call with a result.
func Get[T any](ctx context.Context, r Retrier, doing string, call func(context.Context) (T, error)) (T, error) {
	var result T
	err := r.Do(ctx, doing, func() (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}

type retriableError struct{ error }

// Retriable marks an error from neither Kafka nor Redis as worth retrying.
func Retriable(err error) error { return retriableError{err} }

func retriable(err error) bool {
	return kafka.Retriable(err) || state.Retriable(err) || errors.As(err, new(retriableError))
}
