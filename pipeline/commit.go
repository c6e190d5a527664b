package pipeline

import (
	"context"
	"slices"
	"time"

	"shoal/stages/fold"
	"shoal/state"
)

// commit is the workspace for one commit. A process has a few, shared by all its shards,
// which bounds its memory and lets a waiting shard's batch be the bigger for it.
type commit struct {
	worker *worker
	folder *fold.Folder
	batch  fold.Batch
	writes state.Writes
	outbox outboxWriter
	causes map[changeKind]int
}

// commit stores what fill produces, with the shard's progress, in one atomic write, and only then
// publishes. A crash may repeat a change, but cannot count an event twice or announce what Redis never held.
func (w *worker) commit(ctx context.Context, fill func(*commit) error) error {
	var c *commit
	for c == nil {
		select {
		case c = <-w.workspaces:
		case <-time.After(checkPace): // the others may be waiting out Redis
			beat(ctx)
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

func (w *worker) write(ctx context.Context, c *commit, fill func(*commit) error) error {
	f := c.folder
	if err := f.Use(w.news.set); err != nil {
		return err
	}
	f.Clock, f.Erasures, f.Provisional = w.news.clock(), w.erasures, !w.publishing() && !w.repairing
	f.Version, f.Timeline = max(w.progress.Version, nowMicros()-1), w.progress.Timeline
	c.worker, w.cache.owner = w, nil
	c.writes.Reset()
	c.outbox.reset()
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
	w.outbox = slices.Clone(c.outbox.finish()) // it outlasts the hold on the workspace
	if !w.repairing {
		w.published = w.tail
	}
	began := time.Now()
	err := w.retry(ctx, "commit to Redis", func() error { return w.owner.Commit(ctx, &c.writes, w.progress, w.published, w.outbox) })
	if err == nil {
		w.cache.owner = w.owner
		w.cache.trim()
		w.meters.committed(time.Since(began), c.causes)
	}
	return err
}

// move records a result whose changes moved the user between segments.
func (c *commit) move(result *fold.Result, was []byte) {
	for i := range result.Changes {
		change := &result.Changes[i]
		c.worker.progress.Move(change.Slot, change.From, change.To)
	}
	c.record(result, was)
}

func (c *commit) record(result *fold.Result, was []byte) {
	if !c.folder.Provisional {
		c.outbox.add(c.folder, result)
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
