package worker

import (
	"context"
	"slices"
	"time"

	"shoal/stages/fold"
	"shoal/stages/wire"
	"shoal/state"
)

const (
	pacedPage = 500
	rushPage  = 5000
	// slowestSweep, in rows a second, spares a small shard from waiting out a long interval.
	slowestSweep = 100
)

// caughtUp says that the rows hold all that was in the shard topic at the claim. Before
// that, after a rebuild or a failover, a sweep would make active users look silent.
func (w *Worker) caughtUp() bool { return w.progress.Offset >= w.startedAt }

// sweepWanted leaves a later edition's sweep to the worker that will replace this one, which has its segmentations.
func (w *Worker) sweepWanted() bool {
	control := w.snapshot.Control
	return control.Epoch != 0 && w.progress.Swept != control.Epoch && control.Edition <= w.generation.Entry.Edition && w.caughtUp()
}

func (w *Worker) rushing() bool { return w.progress.Swept < w.snapshot.Control.Urgent }

func (w *Worker) nextSweep() time.Time {
	if w.rushing() {
		return time.Time{}
	}
	return w.sweepAt
}

// sweep rescores one page of rows, so that silent users move too. A user may just miss one sweep
// and be last in the next, so each is paced to take well under half of the interval (promise 6).
func (w *Worker) sweep(ctx context.Context) error {
	control, sweep, size := w.snapshot.Control, w.progress.Sweep, pacedPage
	if w.rushing() {
		size = rushPage
	}
	if sweep.Epoch == 0 || sweep.Epoch < control.Urgent {
		sweep = state.Sweep{Epoch: control.Epoch}
		if err := w.scoreSubjects(ctx); err != nil {
			return err
		}
	}
	began := time.Now()
	var page state.Page
	err := w.retry.Do(ctx, "scan rows", func() (err error) {
		var next uint64
		if page, next, err = w.owner.Rows.Scan(ctx, sweep.Cursor, min(size, commitBytes/max(w.rowSize, 1)+1)); err == nil {
			sweep.Cursor = next
		}
		return err
	})
	if err != nil {
		return err
	}
	err = w.commit(ctx, func(c *workspace) error {
		if w.progress.Sweep = sweep; sweep.Cursor == 0 {
			w.progress.Sweep, w.progress.Swept = state.Sweep{}, sweep.Epoch
		}
		var moved fold.Table // a scan may name a user twice
		for user, row := range page.All() {
			if _, again := moved.Get(user); again {
				continue
			}
			changed, err := c.rescore(user, row)
			if err != nil {
				return err
			}
			if changed {
				moved.Put(user, nil)
			}
		}
		return nil
	})
	rate := max(slowestSweep, float64(w.progress.Rows)/(0.35*w.generation.Spec.Interval.Seconds()))
	w.sweepAt = began.Add(time.Duration(float64(page.Len()) / rate * float64(time.Second)))
	w.sweepAt = earlier(w.sweepAt, began.Add(w.generation.Spec.Interval*35/100))
	if err == nil && sweep.Cursor == 0 && !w.publisher.agrees() {
		w.checkAt = time.Time{}
	}
	return err
}

func (c *workspace) rescore(user, row []byte) (changed bool, err error) {
	result, err := c.folder.Apply(user, row, fold.Events{})
	if err != nil {
		return false, err
	}
	c.move(result, row)
	return result.Changed, nil
}

// scoreSubjects gives a row to each key that has a segment without being a user, such as a show.
func (w *Worker) scoreSubjects(ctx context.Context) error {
	subjects := slices.DeleteFunc(slices.Clone(w.snapshot.Set.Subjects()), func(subject string) bool {
		return fold.ShardOf(wire.View(subject), w.generation.Spec.Shards) != w.index
	})
	if len(subjects) == 0 {
		return nil
	}
	return w.commitUsers(ctx, subjects, func(c *workspace, subject, row []byte) error {
		_, err := c.rescore(subject, row)
		return err
	})
}
