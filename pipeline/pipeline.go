// Package pipeline runs a spec against Kafka and Redis, and answers questions about a running one.
// docs/architecture.md explains how its parts keep the promises.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/pipeline/broker"
	"shoal/stages/decode"
	"shoal/state"
)

// Pipeline is a handle on one named pipeline.
type Pipeline struct {
	name   string
	kafka  cluster
	store  *state.Store
	log    *zap.Logger
	views  viewCache
	meters *meters
	health health

	// Registry resolves the schemas of framed records. It may be nil.
	Registry decode.Registry
}

// Open returns a handle. kafka may be nil for the calls that only read Redis.
func Open(name string, kafka *broker.Client, client redis.UniversalClient, log *zap.Logger) *Pipeline {
	return &Pipeline{name: name, kafka: kafka, store: state.Open(client, name), meters: newMeters(name), log: log.With(zap.String("pipeline", name))}
}

// Name is the pipeline's name.
func (p *Pipeline) Name() string { return p.name }

// errNotYet asks retry to call again, as nothing is wrong but the time.
var errNotYet = errors.New("not yet")

// retry repeats a call to Kafka or Redis until it succeeds, fails for good, or ctx ends.
func (p *Pipeline) retry(ctx context.Context, doing string, call func() error) error {
	var pause time.Duration
	var warned time.Time
	for {
		err := call()
		beat(ctx)
		switch waiting := errors.Is(err, errNotYet); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case waiting:
		case !passing(err):
			return fmt.Errorf("%s: %w", doing, err)
		default:
			p.meters.retries.Inc()
			p.health.noteTrouble(doing)
			if time.Since(warned) > 10*time.Second {
				p.log.Warn("cannot "+doing+"; retrying", zap.Error(err))
				warned = time.Now()
			}
		}
		pause = min(max(pause*13/10, 10*time.Millisecond), 250*time.Millisecond)
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// get is retry for a call with a result.
func get[T any](ctx context.Context, p *Pipeline, doing string, call func(context.Context) (T, error)) (result T, err error) {
	err = p.retry(ctx, doing, func() (err error) {
		result, err = call(ctx)
		return err
	})
	return result, err
}

// passingError marks an error from neither Kafka nor Redis as worth retrying.
type passingError struct{ error }

func passing(err error) bool {
	return broker.Passing(err) || state.Passing(err) || errors.As(err, new(passingError))
}

// quiet drops the error that ctx's own end has caused.
func quiet(ctx context.Context, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func nowMicros() int64 { return time.Now().UnixMicro() }

func until(done bool, err error) error {
	if err == nil && !done {
		return errNotYet
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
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

// onTheBeat is the next multiple of pace. Periodic work that falls due together wakes an idle process once.
func onTheBeat(pace time.Duration) time.Time {
	now := time.Now()
	return now.Add(now.Truncate(pace).Add(pace).Sub(now)) // which keeps the monotonic reading
}

// drainTime is how long work in hand may go on after a rebalance or a signal.
const drainTime = 5 * time.Second

// draining returns a context that outlives ctx by drainTime.
func draining(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, cancel) })
	return longer, func() { stop(); cancel() }
}
