package worker

import (
	"context"
	"slices"
	"time"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// loadChunk bounds one read of rows or parts.
const loadChunk = 5000

// commit is one atomic write in the making.
type commit struct {
	*workspace
	worker *Worker
	// redoing says that the events were counted when they were first folded.
	redoing bool
}

// commit stores what fill produces for about so many users, with the shard's progress, and only then publishes.
// A crash may repeat a change, but cannot count an event twice or announce what Redis never held.
func (w *Worker) commit(ctx context.Context, users int, fill func(*commit) error) error {
	space, err := w.workspaces.acquire(ctx, users)
	if err != nil {
		return err
	}
	c := &commit{workspace: space, worker: w}
	w.cache.owner = nil
	err = c.prepare(ctx, fill)
	if err == nil {
		err = c.store(ctx)
	}
	w.workspaces.release(space, users)
	if err != nil {
		return err
	}
	w.cache.owner = w.owner
	w.cache.trim()
	return w.publish(ctx)
}

// prepare sets the folder to the shard's state, runs fill, and takes the state back.
func (c *commit) prepare(ctx context.Context, fill func(*commit) error) error {
	w, folder := c.worker, c.folder
	models := w.snapshot.Set
	if w.catchingUp() {
		models = nil // users keep the segments that they have
	}
	if err := folder.Use(models); err != nil {
		return err
	}
	// Versions follow the wall clock, so that they rise even past commits that a failover has lost.
	version := max(w.progress.Version, time.Now().UnixMicro()-1)
	folder.Version = version
	folder.Clock = w.snapshot.Clock()
	folder.Horizon = w.snapshot.Horizon()
	folder.ReadUntil = aggregate.NoTime // ids are left to the sweep, since dropping any reads all of a user's
	folder.Erasures = w.erasures
	folder.Provisional = w.publisher.silent()
	folder.Timeline = w.progress.Timeline
	folder.Shard = w.cache.shard
	w.cache.loader.fetch = func(keys []string) ([]state.Entry, error) { return w.fetch(ctx, state.Parts, keys) }
	if err := fill(c); err != nil {
		return err
	}
	w.cache.writeSharedKeys(&c.writes)
	if folder.Version != version {
		w.progress.Version = folder.Version
	}
	w.progress.Timeline = folder.Timeline
	w.progress.Publication = w.publisher.agreed
	w.outbox = slices.Clone(c.outbox.Finish()) // it outlasts the hold on the workspace
	return nil
}

func (c *commit) store(ctx context.Context) error {
	w, began := c.worker, time.Now()
	err := w.retry.Do(ctx, "commit to Redis", func() error {
		return w.owner.Commit(ctx, &c.writes, w.progress, w.publisher.accounted, w.outbox)
	})
	if err != nil {
		return err
	}
	w.metrics.CommitSeconds.Observe(time.Since(began).Seconds())
	for kind, n := range c.causes {
		w.metrics.Changes.WithLabelValues(kind.segmentation, string(kind.cause)).Add(float64(n))
	}
	return nil
}

// foldBatch folds the batch's events, which end at a position in the log, into their rows.
func (c *commit) foldBatch(ctx context.Context, position int64) error {
	if err := c.loadRows(ctx); err != nil {
		return err
	}
	cache := c.worker.cache
	for user, events := range c.batch.Along(&cache.heads) {
		row := cache.get(user)
		result, err := c.folder.Apply(user, row.head, events)
		if err != nil {
			return err
		}
		row.position = position
		c.move(result)
		// Redo can bring back aggregates, but not a move or an example (invariant 2).
		urgent := len(result.Changes) > 0 || result.Tombstone != 0 || len(result.Example) > 0
		c.keep(result, row, urgent)
	}
	return nil
}

// commitUsers commits what edit makes of each user's head, and stores the rows with it.
func (w *Worker) commitUsers(
	ctx context.Context, users []string, edit func(c *commit, user, head []byte) (*fold.Result, error),
) error {
	return w.commit(ctx, len(users), func(c *commit) error {
		for _, user := range users {
			c.batch.Touch(wire.View(user))
		}
		if err := c.loadRows(ctx); err != nil {
			return err
		}
		for user := range c.batch.All() {
			row := w.cache.get(user)
			result, err := edit(c, user, row.head)
			if err != nil {
				return err
			}
			c.keep(result, row, true)
		}
		return nil
	})
}

// move counts and announces a result's moves.
func (c *commit) move(result *fold.Result) {
	c.count(result)
	c.announce(result)
}

// count brings the segments' sizes in line with a result's moves.
func (c *commit) count(result *fold.Result) {
	for i := range result.Changes {
		change := &result.Changes[i]
		c.worker.progress.Move(change.Slot, change.From, change.To)
	}
}

// announce adds a result's changes to the outbox, unless the shard is silent.
func (c *commit) announce(result *fold.Result) {
	if c.folder.Provisional {
		return
	}
	c.outbox.Add(c.folder, result)
	for i := range result.Changes {
		c.causes[changeKind{result.Changes[i].Segmentation, result.Changes[i].Cause}]++
	}
}

// keep puts a result's row in the cache, in place of was. An urgent one is stored by this commit.
func (c *commit) keep(result *fold.Result, was cachedRow, urgent bool) {
	w := c.worker
	w.cache.loader.cacheFetched()
	if len(result.Example) > 0 {
		c.writes.Put(state.Examples, result.User, result.Example)
		if !c.redoing {
			w.progress.Labels++
		}
	}
	if !result.Changed || len(result.Row) == 0 && len(was.head) == 0 {
		return
	}
	if urgent {
		w.cache.writeThrough(result, was, &c.writes)
	} else {
		w.cache.writeBehind(result, was)
	}
}
