package worker

import (
	"context"
	"time"

	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

func (w *Worker) erasureDue() (at time.Time, wanted bool) {
	return time.Time{}, w.progress.Erased < w.snapshot.ErasedTo
}

// learnErasures makes the worker drop the events of users erased before an offset of the erasures topic.
// It returns those of the shard's erasures that it had not known.
func (w *Worker) learnErasures(before int64) (learned *fold.Erasures) {
	for _, e := range w.snapshot.Erasures[w.erasuresRead:] {
		if e.Offset >= before {
			break
		}
		w.erasuresRead++
		if e.Shard(w.generation.Spec.Shards) == w.index {
			w.erasures = w.erasures.Add(e.Erasure)
			learned = learned.Add(e.Erasure)
		}
	}
	return learned
}

// erase learns of new erasures before anything more is folded, and drops those users' rows.
func (w *Worker) erase(ctx context.Context) error {
	// With nothing left to redo, no crash can fold an old event under the new erasures or bring a row back.
	if err := w.flushAll(ctx); err != nil {
		return err
	}
	var users []string
	if due := w.learnErasures(w.snapshot.ErasedTo); due != nil {
		var err error
		users, err = w.listUsers(ctx, func(user []byte) bool { return due.Cutoff(user) != aggregate.NoTime })
		if err != nil {
			return err
		}
	}
	w.progress.Erased = w.snapshot.ErasedTo
	return w.commitUsers(ctx, users, (*commit).erase)
}

func (c *commit) erase(user, head []byte) (*fold.Result, error) {
	if c.worker.catchingUp() {
		// Consumers may have heard of this erasure, and of the user's return, so the segments are left to the sweep.
		return c.folder.Clear(user, head)
	}
	result, err := c.folder.Erase(user, head)
	if err == nil {
		c.move(result)
	}
	return result, err
}

// listUsers lists the chosen users among those whose rows Redis holds.
func (w *Worker) listUsers(ctx context.Context, chosen func(user []byte) bool) (users []string, err error) {
	err = w.retry.Do(ctx, "scan rows", func() error {
		users = nil
		return w.owner.Each(ctx, state.Rows, func(user, _ []byte) error {
			if chosen(user) {
				users = append(users, string(user))
			}
			return nil
		})
	})
	return users, err
}
