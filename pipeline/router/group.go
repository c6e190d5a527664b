// Package router owns the first step of a pipeline: it reads the source topics, decodes each record, and sends
// its events to their users' shards or the record to the dead letters. Routing is at least once.
package router

import (
	"context"
	"runtime"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/lookups"
	"shoal/stages/decode"
)

// Group is one process's member of a generation's routers' group.
type Group struct {
	Generation *control.Generation
	Kafka      control.Kafka
	Retry      control.Retrier
	Feed       *control.Feed
	// Registry resolves the schemas of framed records. It may be nil.
	Registry   decode.Registry
	Lookups    *lookups.Tables
	Watchdog   *control.Watchdog
	Congestion *control.Congestion
	Log        *zap.Logger
}

// Serve routes the assigned partitions, with a router for each processor, until ctx ends.
func (g *Group) Serve(ctx context.Context, assignment *kafka.Assignment) error {
	return control.IgnoreCancel(ctx, g.serve(ctx, assignment))
}

func (g *Group) serve(ctx context.Context, assignment *kafka.Assignment) error {
	positions, err := control.Get(ctx, g.Retry, "read the routers' positions", g.Generation.Keys.Positions)
	if err != nil {
		return err
	}
	inherited, err := g.readInheritance(ctx)
	if err != nil {
		return err
	}
	reads := &control.Rounds{Shards: g.Generation.Spec.Shards}
	limit, err := g.rateShare(ctx, len(assignment.Partitions))
	if err != nil {
		return err
	}
	shares := make([][]kafka.Partition, min(len(assignment.Partitions), runtime.GOMAXPROCS(0)))
	for i, partition := range assignment.Partitions {
		shares[i%len(shares)] = append(shares[i%len(shares)], partition)
	}
	mirror := control.MirrorOffsets(assignment, g.Log)
	defer mirror.Close()
	routers, running := errgroup.WithContext(ctx)
	for _, partitions := range shares {
		router := g.NewRouter(partitions, positions)
		router.inherited = inherited
		routers.Go(func() error {
			watched, done := g.Watchdog.Watch(running, "a router")
			defer done()
			return router.run(watched, reads, limit, mirror)
		})
	}
	<-running.Done()
	return routers.Wait()
}

// rateShare gives this process the share of a replay's rate that it has of the partitions.
func (g *Group) rateShare(ctx context.Context, owned int) (*rateLimit, error) {
	rate := g.Generation.Entry.Rate
	if g.Generation.Live || rate == 0 {
		return nil, nil
	}
	partitions, err := g.Kafka.SourcePartitions(ctx, g.Generation.Entry)
	return &rateLimit{perSecond: float64(rate) * float64(owned) / float64(len(partitions))}, err
}
