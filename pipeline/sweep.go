package pipeline

import (
	"context"
	"slices"
	"time"

	"shoal/stages/aggregate"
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
func (w *worker) caughtUp() bool { return w.progress.Offset >= w.startedAt }

// sweepWanted leaves a later edition's sweep to the worker that will replace this one, which has its segmentations.
func (w *worker) sweepWanted() bool {
	control := w.news.control
	return control.Epoch != 0 && w.progress.Swept != control.Epoch && control.Edition <= w.Edition && w.caughtUp()
}

func (w *worker) rushing() bool { return w.progress.Swept < w.news.control.Rush }

func (w *worker) nextSweep() time.Time {
	if w.rushing() {
		return time.Time{}
	}
	return w.sweepAt
}

// sweep rescores one page of rows, so that silent users move too. A user may just miss one sweep
// and be last in the next, so each is paced to take well under half of the interval (promise 6).
func (w *worker) sweep(ctx context.Context) error {
	control, sweep, size := w.news.control, w.progress.Sweep, pacedPage
	if w.rushing() {
		size = rushPage
	}
	if sweep.Epoch == 0 || sweep.Epoch < control.Rush {
		sweep = state.Sweep{Epoch: control.Epoch}
		if err := w.scoreSubjects(ctx); err != nil {
			return err
		}
	}
	began := time.Now()
	var page state.Page
	err := w.retry(ctx, "scan rows", func() (err error) {
		var next uint64
		if page, next, err = w.owner.Rows.Scan(ctx, sweep.Cursor, min(size, commitBytes/max(w.rowSize, 1)+1)); err == nil {
			sweep.Cursor = next
		}
		return err
	})
	if err != nil {
		return err
	}
	err = w.commit(ctx, func(c *commit) error {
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
	rate := max(slowestSweep, float64(w.progress.Rows)/(0.35*w.Spec.Interval.Seconds()))
	w.sweepAt = began.Add(time.Duration(float64(page.Len()) / rate * float64(time.Second)))
	w.sweepAt = earlier(w.sweepAt, began.Add(w.Spec.Interval*35/100))
	if err == nil && sweep.Cursor == 0 && !w.publishing() {
		w.checkAt = time.Time{}
	}
	return err
}

func (c *commit) rescore(user, row []byte) (changed bool, err error) {
	result, err := c.folder.Apply(user, row, fold.Events{})
	if err != nil {
		return false, err
	}
	c.move(result, row)
	return result.Changed, nil
}

// scoreSubjects gives a row to each key that has a segment without being a user, such as a show.
func (w *worker) scoreSubjects(ctx context.Context) error {
	subjects := slices.DeleteFunc(slices.Clone(w.news.set.Subjects()), func(subject string) bool {
		return fold.ShardOf(wire.View(subject), w.Spec.Shards) != w.index
	})
	if len(subjects) == 0 {
		return nil
	}
	return w.commitUsers(ctx, subjects, func(c *commit, subject, row []byte) error {
		_, err := c.rescore(subject, row)
		return err
	})
}

// erase learns of new erasures before anything more is folded, and drops those users' rows.
func (w *worker) erase(ctx context.Context) error {
	var due *fold.Erasures
	for _, e := range w.news.erasures[w.erasuresAt:] {
		if e.Shard(w.Spec.Shards) == w.index {
			if w.erasures = w.erasures.Add(e.Erasure); e.offset >= w.progress.Erased {
				due = due.Add(e.Erasure)
			}
		}
	}
	w.erasuresAt = len(w.news.erasures)
	if w.progress.Erased >= w.news.erasedTo {
		return nil
	}
	var users []string
	if due != nil {
		err := w.retry(ctx, "scan rows", func() error {
			users = nil
			return w.owner.Rows.Each(ctx, func(user, _ []byte) error {
				if due.Cutoff(user) != aggregate.NoTime {
					users = append(users, string(user))
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	w.progress.Erased = w.news.erasedTo
	return w.commitUsers(ctx, users, func(c *commit, user, row []byte) error {
		result, err := c.folder.Erase(user, row)
		if err == nil {
			c.move(result, row)
		}
		return err
	})
}
