package pipeline

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/internal/retry"
	"shoal/internal/spec"
	"shoal/pipeline/admin"
)

const (
	// restartRest is how long a pipeline or a candidate that failed waits before it is tried again.
	restartRest = 30 * time.Second
	// provingTime is how long a restarted pipeline must run before it no longer counts as stopped.
	provingTime = 15 * time.Second
)

// health is what one process knows of its own work on a pipeline.
type health struct {
	started atomic.Bool
	failure atomic.Pointer[error]
	// awaitsKafka says that no broker answered at the start, and outageShared that the other processes had none either.
	awaitsKafka, outageShared atomic.Bool
}

// ServeAll serves each pipeline with its spec, and keeps their failures apart: one that stops is tried again while
// the others go on. It fails when all have stopped, or when one is stuck, which only a new process can cure.
func ServeAll(ctx context.Context, pipelines []*Pipeline, specs []*spec.Spec, o Options) error {
	if o.KafkaOutage != nil {
		if err := beginInOutage(ctx, pipelines, o.KafkaOutage); err != nil {
			return err
		}
	}
	serving, ctx := errgroup.WithContext(ctx)
	othersGoOn := func() bool {
		return slices.ContainsFunc(pipelines, func(p *Pipeline) bool { return p.Stopped() == nil })
	}
	for i, p := range pipelines {
		serving.Go(func() error { return p.keepServing(ctx, specs[i], o, othersGoOn) })
	}
	return serving.Wait()
}

func (p *Pipeline) keepServing(ctx context.Context, s *spec.Spec, o Options, othersGoOn func() bool) error {
	for {
		err := p.serveOnProbation(ctx, s, o)
		if err == nil || ctx.Err() != nil {
			return err
		}
		p.health.failure.Store(&err)
		if !othersGoOn() || p.Alive() != nil {
			return err
		}
		p.log.Error("the pipeline has stopped, and will be tried again", zap.Error(o.explain(err)))
		if p.health.started.Load() { // these were given for what was known at the start
			o.Accept, o.Model = admin.Accept{}, nil
		}
		if retry.Sleep(ctx, restartRest) != nil {
			return nil
		}
	}
}

func (p *Pipeline) serveOnProbation(ctx context.Context, s *spec.Spec, o Options) error {
	proven := time.AfterFunc(provingTime, func() { p.health.failure.Store(nil) })
	defer proven.Stop()
	return p.Serve(ctx, s, o)
}

// Stopped says why this process has stopped working on the pipeline, or nil.
func (p *Pipeline) Stopped() error {
	failure := p.health.failure.Load()
	if failure != nil {
		return *failure
	}
	return nil
}

// Alive says why this process should be restarted, or nil. A server's outage is no reason.
func (p *Pipeline) Alive() error { return p.watchdog.Err() }
