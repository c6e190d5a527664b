package worker

import (
	"context"
	"slices"
	"time"

	"shoal/internal/wire"
	"shoal/stages/fold"
	"shoal/stages/sharding"
	"shoal/state"
)

const (
	pacedPage  = 500
	urgentPage = 5000
	// slowestSweep, in rows a second, spares a small shard from waiting out a long interval.
	slowestSweep = 100
	// sweepShare is the part of the interval that a sweep may take. A user may just miss one sweep
	// and be last in the next, so it is well under half (promise 6).
	sweepShare = 0.35
)

// caughtUp says that the rows hold all that was in the shard topic at the claim. Before
// that, after a rebuild or a failover, a sweep would make active users look silent.
func (w *Worker) caughtUp() bool { return w.progress.Folded >= w.endAtClaim }

func (w *Worker) sweepIsUrgent() bool { return w.progress.Swept < w.snapshot.Control.Urgent }

func (w *Worker) sweepDue() (at time.Time, wanted bool) {
	decided := w.snapshot.Control
	behind := decided.Epoch != 0 && w.progress.Swept != decided.Epoch
	// A later edition's sweep is left to the worker that will replace this one, which has its segmentations.
	able := decided.Edition <= w.generation.Entry.Edition && w.caughtUp() && !w.catchingUp()
	if !w.sweepIsUrgent() {
		at = w.sweepAt
	}
	return at, behind && able
}

// sweep rescores one page of rows, so that silent users move too.
func (w *Worker) sweep(ctx context.Context) error {
	sweep := w.progress.Sweep
	if sweep.Epoch == 0 || sweep.Epoch < w.snapshot.Control.Urgent {
		sweep = state.Sweep{Epoch: w.snapshot.Control.Epoch}
		if err := w.beginSweep(ctx); err != nil {
			return err
		}
	}
	size := pacedPage
	if w.sweepIsUrgent() {
		size = urgentPage
	}
	began := time.Now()
	var page []state.Entry
	var next int
	err := w.retry.Do(ctx, "scan rows", func() (err error) {
		page, next, err = w.owner.Scan(ctx, state.Rows, sweep.Stripe, size)
		return err
	})
	if err != nil {
		return err
	}
	w.paceSweep(began, len(page))
	sweep.Stripe = next
	return w.commit(ctx, len(page), func(c *commit) error {
		if err := c.rescorePage(ctx, page); err != nil {
			return err
		}
		w.progress.Sweep = sweep
		if next == state.Stripes {
			w.finishSweep()
		}
		return nil
	})
}

// beginSweep stores the users whom a scan would miss: those who are only in the cache, and
// the keys that have a segment without being users, such as shows.
func (w *Worker) beginSweep(ctx context.Context) error {
	if err := w.flushAll(ctx); err != nil {
		return err
	}
	subjects := slices.DeleteFunc(slices.Clone(w.snapshot.Set.Subjects()), func(subject string) bool {
		return sharding.Of(wire.View(subject), w.generation.Spec.Shards) != w.index
	})
	if len(subjects) == 0 {
		return nil
	}
	return w.commitUsers(ctx, subjects, (*commit).rescore)
}

func (w *Worker) finishSweep() {
	w.progress.Swept = w.progress.Sweep.Epoch
	w.progress.Sweep = state.Sweep{}
	w.progress.Recovery = nil
	if !w.publisher.agrees() {
		w.checkAt = time.Time{} // a silent shard may now be ready to speak
	}
}

func (w *Worker) paceSweep(began time.Time, rows int) {
	longest := sweepShare * w.generation.Spec.Interval.Seconds()
	rate := max(slowestSweep, float64(w.progress.Rows)/longest)
	rest := min(float64(rows)/rate, longest)
	w.sweepAt = began.Add(time.Duration(rest * float64(time.Second)))
}

// rescorePage prefers the cache's rows to the page's, as they may be ahead of Redis.
func (c *commit) rescorePage(ctx context.Context, page []state.Entry) error {
	cache := c.worker.cache
	c.folder.ReadUntil = c.worker.snapshot.Control.ReadUntil
	var missing []string
	for _, stored := range page {
		missing = c.appendMissingParts(missing, stored.Key, cache.getOr(stored).head, fold.Events{})
	}
	if err := c.loadParts(ctx, missing); err != nil {
		return err
	}
	for _, stored := range page {
		row := cache.getOr(stored)
		result, err := c.rescore(stored.Key, row.head)
		if err != nil {
			return err
		}
		c.keep(result, row, true)
	}
	return nil
}

func (c *commit) rescore(user, head []byte) (*fold.Result, error) {
	result, err := c.folder.Apply(user, head, fold.Events{})
	if err != nil {
		return nil, err
	}
	if c.worker.progress.Recovery != nil {
		markResync(result)
	}
	c.move(result)
	return result, nil
}
