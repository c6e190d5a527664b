package worker

import (
	"context"

	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

// erase learns of new erasures before anything more is folded, and drops those users' rows.
func (w *Worker) erase(ctx context.Context) error {
	var due *fold.Erasures
	for _, e := range w.snapshot.Erasures[w.erasuresAt:] {
		if e.Shard(w.generation.Spec.Shards) == w.index {
			if w.erasures = w.erasures.Add(e.Erasure); e.Offset >= w.progress.Erased {
				due = due.Add(e.Erasure)
			}
		}
	}
	w.erasuresAt = len(w.snapshot.Erasures)
	if w.progress.Erased >= w.snapshot.ErasedTo {
		return nil
	}
	var users []string
	if due != nil {
		err := w.retry.Do(ctx, "scan rows", func() error {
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
	w.progress.Erased = w.snapshot.ErasedTo
	return w.commitUsers(ctx, users, func(c *workspace, user, row []byte) error {
		result, err := c.folder.Erase(user, row)
		if err == nil {
			c.move(result, row)
		}
		return err
	})
}
