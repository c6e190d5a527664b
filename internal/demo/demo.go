// Package demo runs pipelines on generated events in a sandbox, and prints their changes.
package demo

import (
	"context"
	"io"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/internal/connect"
	"shoal/internal/generate"
	"shoal/internal/ops"
	"shoal/internal/sandbox"
	"shoal/internal/send"
	"shoal/internal/spec"
	"shoal/internal/web"
	"shoal/pipeline"
	"shoal/pipeline/kafka"
)

const (
	// A demo has few users, and should show a refit within a visit.
	shards   = 2
	interval = time.Minute
	// retention is the bytes that the sandbox keeps for each partition.
	retention = 32 << 20
)

// Config says what to show.
type Config struct {
	Specs []*spec.Spec
	Seed  uint64
	Log   *zap.Logger
	// Out gets a line for each change: the record itself if JSON is set.
	Out  io.Writer
	JSON bool
	// Web serves the dashboard, unless it is nil.
	Web *web.Server
}

// Run goes on until ctx ends.
func Run(ctx context.Context, config Config) error {
	err := run(ctx, config)
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func run(ctx context.Context, config Config) error {
	servers, err := sandbox.StartKeeping(retention)
	if err != nil {
		return err
	}
	defer servers.Close()
	cluster, err := kafka.New(kafka.Config{Brokers: servers.Brokers, Log: config.Log})
	if err != nil {
		return err
	}
	defer cluster.Close()
	redis, err := connect.Redis{URL: servers.Redis}.Open(ctx)
	if err != nil {
		return err
	}
	defer redis.Close()

	out := &printer{out: config.Out, json: config.JSON, printed: map[string]time.Time{}}
	group, ctx := errgroup.WithContext(ctx)
	served := web.Config{Log: config.Log}
	for _, s := range config.Specs {
		s.Shards, s.Interval = shards, min(s.Interval, interval)
		p := pipeline.Open(s.Name, cluster, redis, config.Log)
		served.Pipelines = append(served.Pipelines, p)
		group.Go(func() error { return show(ctx, group, p, s, cluster, config.Seed, out) })
	}
	group.Go(func() error {
		return config.Web.Serve(ctx, ops.Mount(served, ops.Options{ClientID: kafka.DefaultClientID}))
	})
	return group.Wait()
}

// show loads some history, starts the pipeline on it, and goes on with live events once there are segments.
func show(
	ctx context.Context,
	group *errgroup.Group,
	p *pipeline.Pipeline,
	s *spec.Spec,
	cluster *kafka.Client,
	seed uint64,
	out *printer,
) error {
	events, err := send.NewSynthetic(
		s,
		func(preset string) (*generate.Generator, error) { return generate.NewDemo(preset, seed, time.Now()) },
	)
	if err != nil {
		return err
	}
	producer, err := send.NewProducer(ctx, cluster, shards)
	if err != nil {
		return err
	}
	for _, topic := range events.Topics {
		if err := producer.Open(ctx, topic); err != nil {
			return err
		}
	}
	if _, err := events.History(ctx, producer, 0); err != nil {
		return err
	}
	tail := func() error {
		return p.Query.TailChanges(ctx, true, func(record *kafka.Record) error { return out.change(s.Name, record.Value) })
	}
	group.Go(func() error { return p.Serve(ctx, s, pipeline.Options{Started: func() { group.Go(tail) }}) })
	if err := p.Admin.Wait(ctx, ""); err != nil {
		return err
	}
	status, err := p.Query.Status(ctx, "")
	if err != nil {
		return err
	}
	if err := out.started(status); err != nil {
		return err
	}
	return events.Live(ctx, producer)
}
