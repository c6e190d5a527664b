package worker

import (
	"context"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// workspace is the memory for one commit.
type workspace struct {
	worker *Worker
	folder *fold.Folder
	batch  fold.Batch
	writes state.Writes
	outbox *topology.OutboxWriter
	causes map[changeKind]int
}

type changeKind struct {
	segmentation string
	cause        fold.Cause
}

func newWorkspace(g *control.Generation) *workspace {
	return &workspace{
		folder: fold.New(g.Plan, g.Entry.Slots),
		outbox: topology.NewOutboxWriter(g.Pipeline),
		causes: map[changeKind]int{},
	}
}

// commit stores what fill produces, with the shard's progress, in one atomic write, and only then
// publishes. A crash may repeat a change, but cannot count an event twice or announce what Redis never held.
func (w *Worker) commit(ctx context.Context, fill func(*workspace) error) error {
	var c *workspace
	for c == nil {
		select {
		case c = <-w.workspaces:
		case <-time.After(checkPace): // the others may be waiting out Redis
			control.Heartbeat(ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	err := w.write(ctx, c, fill)
	w.workspaces <- c
	if err != nil {
		return err
	}
	return w.publish(ctx)
}

func (w *Worker) write(ctx context.Context, c *workspace, fill func(*workspace) error) error {
	f := c.folder
	if err := f.Use(w.snapshot.Set); err != nil {
		return err
	}
	f.Clock, f.Erasures, f.Provisional = w.snapshot.Clock(), w.erasures, w.publisher.silent()
	f.Version, f.Timeline = max(w.progress.Version, time.Now().UnixMicro()-1), w.progress.Timeline
	c.worker, w.cache.owner = w, nil
	c.writes.Reset()
	c.outbox.Reset()
	clear(c.causes)
	before := f.Version
	if err := fill(c); err != nil {
		return err
	}
	if f.Version != before {
		w.progress.Version = f.Version
	}
	w.progress.Timeline = f.Timeline
	w.progress.Rows += c.writes.Added
	w.outbox = slices.Clone(c.outbox.Finish()) // it outlasts the hold on the workspace
	w.progress.Publication = w.publisher.agreed
	began := time.Now()
	err := w.retry.Do(ctx, "commit to Redis", func() error { return w.owner.Commit(ctx, &c.writes, w.progress, w.publisher.accounted, w.outbox) })
	if err == nil {
		w.cache.owner = w.owner
		w.cache.trim()
		w.metrics.CommitSeconds.Observe(time.Since(began).Seconds())
		for kind, n := range c.causes {
			w.metrics.Changes.WithLabelValues(kind.segmentation, string(kind.cause)).Add(float64(n))
		}
	}
	return err
}

// move records a result whose changes moved the user between segments.
func (c *workspace) move(result *fold.Result, was []byte) {
	for i := range result.Changes {
		change := &result.Changes[i]
		c.worker.progress.Move(change.Slot, change.From, change.To)
	}
	c.record(result, was)
}

func (c *workspace) record(result *fold.Result, was []byte) {
	if !c.folder.Provisional {
		c.outbox.Add(c.folder, result)
		for i := range result.Changes {
			c.causes[changeKind{result.Changes[i].Segmentation, result.Changes[i].Cause}]++
		}
	}
	if len(result.Example) > 0 {
		c.writes.PutExample(result.User, result.Example)
		c.worker.progress.Labels++
	}
	if result.Changed {
		c.writes.Put(result.User, result.Row, len(was) > 0)
		c.worker.cache.rows.Put(result.User, result.Row)
	}
}
