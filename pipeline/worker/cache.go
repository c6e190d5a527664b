package worker

import (
	"context"

	"shoal/stages/fold"
	"shoal/stages/wire"
	"shoal/state"
)

// rowCache holds some of a shard's rows, and an empty value for users known to have none.
type rowCache struct {
	rows  fold.Table
	limit int
	// complete says that every row is here, so that a miss is a new user and needs no look-up.
	complete bool
	// owner is the claim whose last commit the cache agrees with. It is nil during a commit.
	owner *state.Owner
}

func (c *rowCache) reset(complete bool) { c.rows, c.complete = fold.Table{}, complete }

func (c *rowCache) get(user []byte) []byte {
	row, _ := c.rows.Get(user)
	return row
}

const loadChunk = 5000

// load fetches the rows of the batch's users that are not here.
func (c *rowCache) load(ctx context.Context, w *Worker, batch *fold.Batch) error {
	if c.complete {
		w.metrics.CacheHits.Add(float64(batch.Len()))
		return nil
	}
	var missing []string
	for user := range batch.All() {
		if _, held := c.rows.Get(user); !held {
			missing = append(missing, wire.String(user))
		}
	}
	w.metrics.CacheHits.Add(float64(batch.Len() - len(missing)))
	w.metrics.CacheMisses.Add(float64(len(missing)))
	for ; len(missing) > 0; missing = missing[min(len(missing), loadChunk):] {
		users := missing[:min(len(missing), loadChunk)]
		rows, err := w.loadRows(ctx, users)
		if err != nil {
			return err
		}
		for i, row := range rows {
			c.rows.Put(wire.View(users[i]), row)
		}
	}
	return nil
}

// trim keeps the cache within its limit. It runs between commits, when every row is in Redis too.
func (c *rowCache) trim() {
	if c.rows.Size() > c.limit {
		c.rows.Shrink(c.limit / 2)
		c.complete = false
	}
}
