// Package pipeline runs a spec against Kafka and Redis, and answers questions about a running one.
// docs/architecture.md explains how its parts keep the promises.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/redis/go-redis/v9"
	"go.uber.org/zap"

	"shoal/pipeline/broker"
	"shoal/stages/decode"
	"shoal/state"
)

// Pipeline is a handle on one named pipeline.
type Pipeline struct {
	name  string
	kafka *broker.Client
	store *state.Store
	log   *zap.Logger
	views viewCache

	// Registry resolves the schemas of framed records. It may be nil.
	Registry decode.Registry
}

// Open returns a handle. kafka may be nil for the calls that only read Redis.
func Open(name string, kafka *broker.Client, client redis.UniversalClient, log *zap.Logger) *Pipeline {
	return &Pipeline{name: name, kafka: kafka, store: state.Open(client, name), log: log.With(zap.String("pipeline", name))}
}

// Name is the pipeline's name.
func (p *Pipeline) Name() string { return p.name }

// errNotYet asks retry to call again, as nothing is wrong but the time.
var errNotYet = errors.New("not yet")

// retry repeats a call to Kafka or Redis until it succeeds, fails for good, or ctx ends.
func (p *Pipeline) retry(ctx context.Context, doing string, call func() error) error {
	var pauses *backoff.ExponentialBackOff
	var warned time.Time
	for {
		err := call()
		switch waiting := errors.Is(err, errNotYet); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case !waiting && !passing(err):
			return fmt.Errorf("%s: %w", doing, err)
		case !waiting && time.Since(warned) > 10*time.Second:
			p.log.Warn("cannot "+doing+"; retrying", zap.Error(err))
			warned = time.Now()
		}
		if pauses == nil {
			pauses = &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, Multiplier: 1.3, RandomizationFactor: 0.2, MaxInterval: 250 * time.Millisecond}
		}
		if err := sleep(ctx, pauses.NextBackOff()); err != nil {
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

// drainTime is how long work in hand may go on after a rebalance or a signal.
const drainTime = 5 * time.Second

// draining returns a context that outlives ctx by drainTime.
func draining(ctx context.Context) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(drainTime, cancel) })
	return longer, func() { stop(); cancel() }
}

// produce writes the batches, repeating those that fail, and leaves in each the offset at which it last landed.
func (p *Pipeline) produce(ctx context.Context, batches ...broker.Batch) error {
	pending := make([]int, len(batches))
	for i := range pending {
		pending[i] = i
	}
	return p.retry(ctx, "write to Kafka", func() error {
		attempt := make([]broker.Batch, len(pending))
		for i, at := range pending {
			attempt[i] = batches[at]
		}
		err := p.kafka.Produce(ctx, attempt)
		failed := pending[:0]
		for i, at := range pending {
			if batches[at] = attempt[i]; attempt[i].Err != nil {
				failed = append(failed, at)
			}
		}
		pending = failed
		return err
	})
}

// produceAll writes any number of messages to one partition, in order.
func (p *Pipeline) produceAll(ctx context.Context, partition broker.Partition, messages []broker.Message) error {
	for len(messages) > 0 {
		n, size := 1, messages[0].Size()
		for ; n < len(messages) && size+messages[n].Size() <= broker.MaxBatchBytes; n++ {
			size += messages[n].Size()
		}
		if err := p.produce(ctx, broker.Batch{Partition: partition, Messages: messages[:n]}); err != nil {
			return err
		}
		messages = messages[n:]
	}
	return nil
}

func (p *Pipeline) spans(ctx context.Context, partitions ...broker.Partition) (map[broker.Partition]broker.Span, error) {
	return get(ctx, p, "read Kafka's offsets", func(ctx context.Context) (map[broker.Partition]broker.Span, error) {
		return p.kafka.Spans(ctx, partitions)
	})
}

func (p *Pipeline) span(ctx context.Context, partition broker.Partition) (broker.Span, error) {
	spans, err := p.spans(ctx, partition)
	return spans[partition], err
}

func (p *Pipeline) topics(ctx context.Context, names ...string) (map[string]broker.Topic, error) {
	return get(ctx, p, "look up topics", func(ctx context.Context) (map[string]broker.Topic, error) {
		return p.kafka.Topics(ctx, names...)
	})
}
