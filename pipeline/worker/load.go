package worker

import (
	"context"
	"slices"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/pipeline/control"
	"shoal/stages/fold"
	"shoal/state"
)

// partLoader is the worker's fold.Parts. It serves parts from the cache, or else from Redis.
type partLoader struct {
	cache *rowCache
	// fetch reads from Redis for the commit under way.
	fetch func(keys []string) ([]state.Entry, error)
	// fetched wait to enter the cache, since that could move bytes which the folder is still using.
	fetched []state.Entry
}

// Load implements fold.Parts.
func (l *partLoader) Load(user []byte, numbers []uint32) ([][]byte, error) {
	values := make([][]byte, len(numbers))
	var places []int
	for i, number := range numbers {
		var held bool
		values[i], held = l.cache.part(user, number)
		if !held {
			places = append(places, i)
		}
	}
	if len(places) == 0 {
		return values, nil
	}
	parts, err := l.fetch(state.AppendPartKeys(nil, user, num.Pick(numbers, places)))
	for j, part := range parts {
		values[places[j]] = part.Value
	}
	l.fetched = append(l.fetched, parts...)
	return values, err
}

// cacheFetched is called between two users.
func (l *partLoader) cacheFetched() {
	for _, part := range l.fetched {
		l.cache.parts.Put(part.Key, part.Value)
	}
	l.fetched = nil
}

// fetch reads some of the shard's entries, in chunks.
func (w *Worker) fetch(ctx context.Context, table state.Table, keys []string) ([]state.Entry, error) {
	var all []state.Entry
	for some := range slices.Chunk(keys, loadChunk) {
		entries, err := control.Get(ctx, w.retry, "load rows", func(ctx context.Context) ([]state.Entry, error) {
			return w.owner.Get(ctx, table, some)
		})
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// loadHeads fetches the heads of the batch's users that the cache lacks.
func (c *commit) loadHeads(ctx context.Context) error {
	w := c.worker
	var missing []string
	if !w.cache.complete {
		for user := range c.batch.Along(&w.cache.heads) {
			if !w.cache.get(user).held {
				missing = append(missing, wire.String(user))
			}
		}
	}
	w.metrics.CacheHits.Add(float64(c.batch.Len() - len(missing)))
	w.metrics.CacheMisses.Add(float64(len(missing)))
	rows, err := w.fetch(ctx, state.Rows, missing)
	for _, row := range rows {
		w.cache.fill(row)
	}
	return err
}

// loadRows fetches what the cache lacks of the batch's heads, and of the parts that its events are likely to touch.
func (c *commit) loadRows(ctx context.Context) error {
	cache := c.worker.cache
	if err := c.loadHeads(ctx); err != nil || cache.complete {
		return err
	}
	var missing []string
	for user, events := range c.batch.Along(&cache.heads) {
		missing = c.appendMissingParts(missing, user, cache.get(user).head, events)
	}
	return c.loadParts(ctx, missing)
}

// appendMissingParts adds the keys of the parts that folding the events is likely to need, and the cache lacks.
func (c *commit) appendMissingParts(missing []string, user, head []byte, events fold.Events) []string {
	cache := c.worker.cache
	if cache.complete {
		return missing
	}
	needs := slices.DeleteFunc(c.folder.Needs(nil, head, events), func(number uint32) bool {
		_, held := cache.part(user, number)
		return held
	})
	return state.AppendPartKeys(missing, user, needs)
}

func (c *commit) loadParts(ctx context.Context, keys []string) error {
	parts, err := c.worker.fetch(ctx, state.Parts, keys)
	for _, part := range parts {
		c.worker.cache.parts.Put(part.Key, part.Value)
	}
	return err
}
