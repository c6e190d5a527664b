package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"shoal/state"
)

// missedMoments is how many steps of the history must pass unwritten to show that the pipeline has no trainer.
const missedMoments = 3

// Ready says why a process should be sent no lookups, or nil. Lookups need only Redis, so Kafka's outage is no
// reason, and nor is a pipeline that has stopped while another can be read.
func Ready(ctx context.Context, pipelines []*Pipeline) error {
	for _, p := range pipelines {
		if err := p.starting(ctx); err != nil {
			return err
		}
	}
	return anyReadable(ctx, pipelines)
}

func anyReadable(ctx context.Context, pipelines []*Pipeline) error {
	var failures error
	for _, p := range pipelines {
		_, err := p.Query.Recent(ctx)
		if err == nil {
			return nil
		}
		failures = errors.Join(failures, fmt.Errorf("pipeline %s cannot be read: %w", p.Name(), err))
	}
	return failures
}

// beginInOutage refuses to wait for Kafka unless there are lookups to serve meanwhile.
func beginInOutage(ctx context.Context, pipelines []*Pipeline, outage error) error {
	if anyReadable(ctx, pipelines) != nil {
		return outage
	}
	for _, p := range pipelines {
		p.health.awaitsKafka.Store(true)
		p.log.Warn("serving lookups from Redis until Kafka answers", zap.Error(outage))
	}
	return nil
}

// starting says why the process cannot yet take another's place, or nil. One that cannot reach Kafka may do so only if
// the others cannot either. Otherwise a rollout with a wrong address would replace every process that works.
func (p *Pipeline) starting(ctx context.Context) error {
	if p.health.started.Load() || p.Stopped() != nil || p.health.outageShared.Load() {
		return nil
	}
	if !p.health.awaitsKafka.Load() {
		return fmt.Errorf("pipeline %s is starting", p.Name())
	}
	trained, err := p.hasTrainer(ctx)
	if err != nil {
		return fmt.Errorf("pipeline %s cannot be read: %w", p.Name(), err)
	}
	if trained {
		return fmt.Errorf("pipeline %s is waiting for Kafka, which another process reached moments ago", p.Name())
	}
	p.health.outageShared.Store(true)
	return nil
}

// hasTrainer goes by the history, which a process adds to for as long as Kafka assigns it shard 0.
func (p *Pipeline) hasTrainer(ctx context.Context) (bool, error) {
	view, err := p.Query.Recent(ctx)
	if errors.Is(err, state.ErrNoPipeline) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	finest := state.Spans[0]
	moments, err := p.store.Keyspace(view.Generation).History(ctx, finest)
	if err != nil || len(moments) == 0 {
		return false, err
	}
	return time.Since(moments[len(moments)-1].At) < missedMoments*finest.Step, nil
}
