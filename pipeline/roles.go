package pipeline

import (
	"context"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/control"
	"shoal/pipeline/lookups"
	"shoal/pipeline/router"
	"shoal/pipeline/topology"
	"shoal/pipeline/trainer"
	"shoal/pipeline/worker"
	"shoal/state"
)

// roles are one generation's routers, workers and trainer, as one process serves them.
type roles struct {
	feed    *control.Feed
	routers *router.Group
	workers *worker.Group
	trainer trainer.Role
}

// newRoles hands each role the shared parts that it uses.
func (p *Pipeline) newRoles(g *control.Generation, publication state.Publication, cacheBytes int) *roles {
	congestion := &control.Congestion{}
	generation := zap.String("generation", g.Entry.Name)
	log := p.log.With(generation)
	retry := p.retry.With(generation)
	retried := control.Kafka{Client: p.cluster, Retry: retry}
	r := &roles{feed: control.NewFeed(g, retried, retry)}
	tables := lookups.Servers{Store: p.store, Kafka: retried, Retry: retry, Registry: p.Registry, Log: log}
	r.routers = &router.Group{
		Congestion: congestion,
		Generation: g,
		Kafka:      retried,
		Retry:      retry,
		Feed:       r.feed,
		Registry:   p.Registry,
		Lookups:    tables.Open(g.Entry),
		Watchdog:   p.watchdog,
		Log:        log,
	}
	r.trainer = trainer.Role{
		Generation: g,
		Kafka:      retried,
		Catalog:    control.Catalog{Store: p.store, Retry: retry},
		Retry:      retry,
		Feed:       r.feed,
		Log:        log,
	}
	r.workers = &worker.Group{
		Congestion:  congestion,
		Generation:  g,
		Publication: publication,
		Catalog:     r.trainer.Catalog,
		Kafka:       retried,
		Retry:       retry,
		Feed:        r.feed,
		Metrics:     p.metrics,
		Watchdog:    p.watchdog,
		Log:         log,
		CacheBytes:  cacheBytes,
		Lead:        r.trainer.Serve,
	}
	return r
}

// serveGeneration runs one generation's roles until ctx ends or one of them fails.
func (p *Pipeline) serveGeneration(
	ctx context.Context, catalog *state.Catalog, entry *state.Generation, cacheBytes int,
) error {
	g, err := control.OpenGeneration(p.store, catalog, entry)
	if err != nil {
		return err
	}
	// The stored spec need not be the one that this process was given.
	if err := p.checkFormats(g.Plan); err != nil {
		return err
	}
	if g.Live { // after a failover, it may be serving a spec or a generation that consumers have left behind
		if err := p.Admin.CheckCurrent(ctx); err != nil {
			return err
		}
	}
	retried := control.Kafka{Client: p.cluster, Retry: p.retry}
	publication, err := retried.Publication(ctx, g.Pipeline, g.Term)
	if err != nil {
		return err
	}
	if _, err := retried.SourcePartitions(ctx, entry); err != nil {
		return err
	}
	if err := retried.CheckShardTopic(ctx, g); err != nil {
		return err
	}
	if err := p.retry.Do(ctx, "write to Redis", func() error { return g.Keys.SetFailure(ctx, "") }); err != nil {
		return err
	}

	r := p.newRoles(g, publication, cacheBytes)
	tasks, running := errgroup.WithContext(ctx)
	routerGroup := topology.RouterGroup(g.Pipeline, entry.Name)
	workerGroup := topology.WorkerGroup(g.Pipeline, entry.Name)
	written := topology.OwnTopics(g.Pipeline, entry.Name, g.Spec.Shards)
	if !g.Live {
		written = append(written, topology.RejectsTopicSpec(g.Pipeline, entry.Name))
	}
	tasks.Go(func() error { return p.guard(running, written) })
	tasks.Go(func() error { return r.feed.FollowControl(running) })
	tasks.Go(func() error { return r.feed.FollowErasures(running) })
	tasks.Go(func() error { return p.cluster.Member(running, routerGroup, g.PresentTopics(), r.routers.Serve) })
	tasks.Go(func() error { return p.cluster.Member(running, workerGroup, []string{g.ShardTopic()}, r.workers.Serve) })
	return p.Admin.NameLosses(ctx, entry, tasks.Wait())
}
