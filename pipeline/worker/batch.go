package worker

import (
	"context"
	"fmt"
	"time"

	"shoal/pipeline/kafka"
)

const (
	// With no backlog each fetch is committed at once. With one, commits are this far apart, so that a row is written once for many events.
	backlogPace = time.Second
	// backlogLull ends a wait for more of a backlog that does not come.
	backlogLull = 250 * time.Millisecond
	// These bound a commit, to keep Redis responsive.
	commitEvents = 50_000
	commitBytes  = 4 << 20
	// firstEventSize is what an event is taken to cost a commit until one has been measured.
	firstEventSize = 1000
)

func (w *Worker) uncommitted() bool {
	return w.offset != w.progress.Offset || w.progress.Incarnation != w.generation.Entry.Topics[w.generation.ShardTopic()].Incarnation
}

// Ingest adds a fetch to the batch, and decides when to commit it.
func (w *Worker) Ingest(fetch *kafka.Fetch) error {
	if fetch.Err != nil {
		return fetch.Err
	}
	defer fetch.Release()
	now, part := time.Now(), fetch.Parts[0]
	if !w.uncommitted() && now.Sub(w.committedAt) > backlogPace {
		w.committedAt = now // an idle spell does not count towards a backlog's first batch
	}
	backlog := part.Next < part.Stable
	for _, record := range part.Records {
		taken, from, err := w.marks.Take(&w.waiting, w.generation.Plan, record.Value)
		if err != nil {
			return fmt.Errorf("%v, offset %d: %w; only Shoal may write to that topic", part.Partition, record.Offset, err)
		}
		if taken > 0 && (w.taken == 0 || from.At.Before(w.oldest)) {
			w.oldest = from.At
		}
		w.taken, backlog = w.taken+taken, backlog || from.Backlog
	}
	w.offset = part.Next
	full := w.taken >= commitEvents || int(w.taken)*w.eventSize >= commitBytes || len(w.waiting) >= 2*commitBytes
	if w.commitAt = now; backlog && !full {
		w.commitAt = earlier(w.committedAt.Add(backlogPace), now.Add(backlogLull))
	}
	return nil
}

// commitBatch folds what has been read, and commits it with the marks and offset that say so.
func (w *Worker) commitBatch(ctx context.Context) error {
	if !w.uncommitted() {
		return nil
	}
	version := w.progress.Version
	err := w.commit(ctx, func(c *workspace) error {
		c.batch.Reset()
		for user, event := range w.waiting.All {
			c.batch.Add(user, event)
		}
		if err := w.cache.load(ctx, w, &c.batch); err != nil {
			return err
		}
		for user, events := range c.batch.Along(&w.cache.rows) {
			row := w.cache.get(user)
			result, err := c.folder.Apply(user, row, events)
			if err != nil {
				return err
			}
			c.move(result, row)
		}
		if w.taken > 0 {
			w.rowSize, w.eventSize = c.writes.Size()/c.batch.Len(), (c.writes.Size()+len(c.outbox.Finish()))/int(w.taken)
		}
		w.progress.Offset, w.progress.Incarnation = w.offset, w.generation.Entry.Topics[w.generation.ShardTopic()].Incarnation
		w.progress.Marks, w.progress.Events = w.marks.Clone(), w.progress.Events+w.taken
		return nil
	})
	if err == nil && w.progress.Version != version {
		w.metrics.ChangeLatency.Observe(time.Since(w.oldest).Seconds())
	}
	w.waiting, w.taken, w.committedAt = w.waiting[:0], 0, time.Now()
	return err
}
