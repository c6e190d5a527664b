package pipeline

import (
	"cmp"
	"context"
	"errors"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/admin"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/state"
)

// DefaultCacheBytes is the default for Options.CacheBytes.
const DefaultCacheBytes = 256 << 20

// Options are the choices of one process.
type Options struct {
	// CacheBytes bounds the rows that each generation keeps in memory.
	CacheBytes int
	// Accept lists the losses that the operator has agreed to.
	Accept admin.Accept
	// Model, unless nil, is pinned before anything is read.
	Model *assign.Set
	// KafkaOutage, unless nil, is why no broker answered at the start. ServeAll waits for one if it has lookups to
	// serve meanwhile, and otherwise returns this.
	KafkaOutage error
	// Started, unless nil, is called when the pipeline's catalog and topics exist.
	Started func()
	// Explain, unless nil, adds the caller's advice to an error before it is stored for the status.
	Explain func(error) error
}

func (o Options) explain(err error) error {
	if o.Explain == nil {
		return err
	}
	return o.Explain(err)
}

// Serve runs every generation of the pipeline until ctx ends, and then drains. It returns an error that names
// the cause as soon as the live one cannot keep a promise. If a role is stuck, it returns without waiting for it.
func (p *Pipeline) Serve(ctx context.Context, s *spec.Spec, o Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- control.IgnoreCancel(ctx, p.serve(ctx, s, o)) }()
	select {
	case err := <-done:
		return err
	case err := <-p.watchdog.GaveUp():
		return err
	}
}

func (p *Pipeline) serve(ctx context.Context, s *spec.Spec, o Options) error {
	for {
		err := p.start(ctx, s, o)
		if errors.Is(err, state.ErrNoPipeline) {
			err = p.start(ctx, s, o) // Redis was emptied between two of its steps
		}
		if err != nil {
			return err
		}
		supervisor := &supervisor{
			store: p.store,
			retry: p.retry,
			log:   p.log,
			serve: func(ctx context.Context, catalog *state.Catalog, g *state.Generation) error {
				return p.serveGeneration(ctx, catalog, g, cmp.Or(o.CacheBytes, DefaultCacheBytes))
			},
			explain:  o.explain,
			liveSpec: s,
		}
		err = supervisor.run(ctx)
		switch {
		case errors.Is(err, state.ErrNoPipeline):
			p.log.Warn("Redis has been emptied; rebuilding from the source topics")
			s = supervisor.liveSpec
		case errors.Is(err, control.ErrWentBack):
			p.log.Warn("starting again", zap.Error(err))
		default:
			return err
		}
		// These were given for what was known at the start.
		o.Accept = admin.Accept{}
		o.Started = nil
	}
}

func (p *Pipeline) start(ctx context.Context, s *spec.Spec, o Options) error {
	plan, err := admin.Compile(s)
	if err != nil {
		return err
	}
	if err := p.checkFormats(plan); err != nil {
		return err
	}
	if err := p.checkTopics(ctx, topology.OwnTopics(p.store.Pipeline(), topology.FirstGeneration, s.Shards)); err != nil {
		return err
	}
	checkSpec := func(old *state.Catalog) error { return admin.CheckSpec(old, plan) }
	if err := p.migration.Run(ctx, checkSpec); err != nil {
		return err
	}
	if err := p.Admin.Bootstrap(ctx, plan, o.Accept); err != nil {
		return err
	}
	if o.Model != nil {
		if err := p.Admin.Pin(ctx, "", o.Model); err != nil {
			return err
		}
	}
	p.health.started.Store(true)
	if o.Started != nil {
		o.Started()
	}
	return nil
}

// checkFormats refuses a source that this process could not decode from a topic.
func (p *Pipeline) checkFormats(plan *aggregate.Plan) error {
	for i := range plan.Spec().Sources {
		if err := plan.Source(i).CheckTopic(p.Registry != nil); err != nil {
			return err
		}
	}
	return nil
}
