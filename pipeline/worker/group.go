// Package worker owns the shards. A worker folds its partition of the shard topic into its users' rows, commits them
// to Redis, publishes their changes, and keeps the changes topic in agreement with the rows.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/internal/retry"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/state"
)

// Group is one process's member of a generation's workers' group.
type Group struct {
	Generation *control.Generation
	// Publication is what the shards must agree with, if the generation is live.
	Publication state.Publication
	Kafka       control.Kafka
	Retry       control.Retrier
	Catalog     control.Catalog
	Feed        *control.Feed
	Metrics     *control.Metrics
	Watchdog    *control.Watchdog
	Congestion  *control.Congestion
	Log         *zap.Logger
	// CacheBytes bounds the rows that all its shards keep in memory.
	CacheBytes int
	// Lead runs beside the worker of shard 0, under its claim, until ctx ends.
	Lead func(ctx context.Context, owner *state.Owner) error

	workspaces *workspaces
	copying    sync.Mutex
	// caches outlive a rebalance, since most shards stay where they are.
	caches map[int]*rowCache
}

// Serve runs a worker for each assigned shard until ctx ends, or until one loses its shard.
func (g *Group) Serve(ctx context.Context, assignment *kafka.Assignment) error {
	err := g.serve(ctx, assignment)
	if errors.Is(err, state.ErrFenced) || errors.Is(err, state.ErrSealed) {
		// This may be the rightful owner, displaced by a late claim, so it asks the group again rather than idle.
		g.Metrics.Fenced.Inc()
		g.Log.Info("lost a shard; rejoining", zap.Error(err))
		err = retry.Sleep(ctx, control.CatalogPace)
	}
	return control.IgnoreCancel(ctx, err)
}

func (g *Group) serve(ctx context.Context, assignment *kafka.Assignment) error {
	if err := g.Feed.CatchUp(ctx); err != nil {
		return err
	}
	mirror := control.MirrorOffsets(assignment, g.Log)
	defer mirror.Close()
	tasks, running := errgroup.WithContext(ctx)
	for _, w := range g.NewWorkers(assignment.Partitions) {
		tasks.Go(func() error {
			watched, done := g.Watchdog.Watch(running, fmt.Sprint("shard ", w.index))
			defer done()
			owner, err := w.Claim(watched)
			if err != nil {
				return err
			}
			if w.index == 0 {
				tasks.Go(func() error { return g.Lead(running, owner) })
			}
			return w.run(watched, mirror)
		})
	}
	g.Log.Info("working", zap.Int("shards", len(assignment.Partitions)))
	<-running.Done()
	return tasks.Wait()
}

// NewWorkers returns a worker for each partition of the shard topic. They replace those of any earlier call.
func (g *Group) NewWorkers(partitions []kafka.Partition) []*Worker {
	if g.workspaces == nil {
		g.workspaces = newWorkspaces(g.Generation, g.Congestion)
	}
	previous := g.caches
	g.caches = map[int]*rowCache{}
	workers := make([]*Worker, len(partitions))
	for i, partition := range partitions {
		cache := previous[partition.Index]
		if cache == nil {
			cache = &rowCache{}
		}
		cache.limit = g.CacheBytes / len(partitions)
		g.caches[partition.Index] = cache
		shard := zap.Int("shard", partition.Index)
		retry := g.Retry.With(shard)
		workers[i] = &Worker{
			index:      partition.Index,
			generation: g.Generation,
			kafka:      control.Kafka{Client: g.Kafka.Client, Retry: retry},
			retry:      retry,
			feed:       g.Feed,
			metrics:    g.Metrics,
			log:        g.Log.With(shard),
			workspaces: g.workspaces,
			cache:      cache,
			publisher:  publisher{live: g.Generation.Live, current: g.Publication},
			carrier:    carrier{catalog: g.Catalog, turn: &g.copying},
			intake:     intake{eventSize: firstEventSize, enough: commitEvents},
		}
	}
	return workers
}
