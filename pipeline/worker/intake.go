package worker

import (
	"context"
	"fmt"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

const (
	// With no backlog each fetch is folded at once. With one, folds are this far apart, so that a row is
	// unpacked once for many events.
	backlogPace = 500 * time.Millisecond
	// backlogDelay is how long a backlog's events should take from being read to being published. When the shards
	// queue for the processors, their batches shrink to keep to it.
	backlogDelay = 650 * time.Millisecond
	// backlogLull ends a wait for more of a backlog that does not come.
	backlogLull = 250 * time.Millisecond
	// These bound a commit, to keep Redis responsive.
	commitEvents = 50_000
	commitBytes  = 4 << 20
	// fewestEvents is the least that a batch shrinks to, since a commit has a cost of its own.
	fewestEvents = 4000
	// firstEventSize is what an event is taken to cost a commit until one has been measured.
	firstEventSize = 1000
)

// intake holds what has been read from the shard topic and not yet folded.
type intake struct {
	taken topology.Taken
	count int64
	// offset and marks are those after the last record read, and epoch is its leader epoch.
	offset int64
	epoch  kafka.Epoch
	marks  topology.Marks
	// oldest is when the first of the waiting events reached its source topic.
	oldest time.Time
	// backlog says that more was waiting behind the last fetch, which came at fetchedAt.
	backlog             bool
	fetchedAt, foldedAt time.Time
	// eventSize is what an event has lately cost a commit, in bytes.
	eventSize int
	// enough is how many events of a backlog are folded without waiting for more.
	enough int64
}

// take adds a record's new events.
func (in *intake) take(plan *aggregate.Plan, partition kafka.Partition, record *kafka.Record) error {
	taken, from, err := in.marks.Take(&in.taken, plan, record.Value)
	if err != nil {
		return fmt.Errorf("%v, offset %d: %w; only Shoal may write to that topic", partition, record.Offset, err)
	}
	if taken > 0 && (in.count == 0 || from.At.Before(in.oldest)) {
		in.oldest = from.At
	}
	in.count += taken
	in.backlog = in.backlog || from.Backlog
	return nil
}

func (in *intake) full() bool {
	bytes := max(int(in.count)*in.eventSize, len(in.taken.Waiting)/2)
	return in.count >= in.enough || bytes >= commitBytes
}

// idleSince leaves out the time spent folding, in which no fetch could be taken.
func (in *intake) idleSince() time.Time {
	if in.foldedAt.After(in.fetchedAt) {
		return in.foldedAt
	}
	return in.fetchedAt
}

// resize sets the size of the next batch from the time that this one has taken.
func (in *intake) resize() {
	if !in.backlog {
		in.enough = commitEvents
		return
	}
	took := max(time.Since(in.foldedAt), time.Millisecond)
	inTime := in.count * int64(backlogDelay) / int64(took)
	in.enough = min(max(inTime, fewestEvents), commitEvents)
}

func (in *intake) empty() {
	in.taken.Waiting = in.taken.Waiting[:0]
	in.taken.Times = fold.Timeline{}
	in.count = 0
	in.foldedAt = time.Now()
}

// Ingest takes a fetch of the shard's partition. Step folds it.
func (w *Worker) Ingest(fetch *kafka.Fetch) error {
	if fetch.Err != nil {
		return fetch.Err
	}
	defer fetch.Release()
	in, part := &w.intake, fetch.Parts[0]
	in.fetchedAt = time.Now()
	if in.offset == w.progress.Folded && in.fetchedAt.Sub(in.foldedAt) > backlogPace {
		in.foldedAt = in.fetchedAt // an idle spell does not count towards a backlog's first batch
	}
	in.backlog = part.Next < part.Stable
	for _, record := range part.Records {
		if err := in.take(w.generation.Plan, part.Partition, record); err != nil {
			return err
		}
	}
	in.offset = part.Next
	in.epoch = part.Epoch
	return nil
}

func (w *Worker) foldDue() (at time.Time, wanted bool) {
	in := &w.intake
	if in.backlog && !in.full() {
		at = earlier(in.foldedAt.Add(backlogPace), in.fetchedAt.Add(backlogLull))
	}
	return at, in.offset != w.progress.Folded
}

// foldWaiting folds what has been read, and commits the changes with the offset that says so.
func (w *Worker) foldWaiting(ctx context.Context) error {
	in := &w.intake
	if in.offset == w.progress.Folded {
		return nil
	}
	version := w.progress.Version
	err := w.commit(ctx, int(in.count), func(c *commit) error {
		c.batch.AddAll(in.taken.Waiting)
		c.folder.Timeline.Merge(&in.taken.Times)
		w.flusher.noteFolding()
		foldBatch := c.foldBatch
		if in.taken.Carried != nil {
			foldBatch = c.foldUntimed
		}
		if err := foldBatch(ctx, w.progress.Base+in.offset); err != nil {
			return err
		}
		if in.count > 0 {
			in.eventSize = (c.writes.Size() + len(c.outbox.Finish())) / int(in.count)
		}
		w.progress.Folded = in.offset
		w.progress.LeaderEpoch = in.epoch
		w.progress.Events += in.count
		w.flusher.foldedMarks = in.marks.Clone()
		if !in.backlog && w.cache.dirtyRows <= fewRows {
			c.flushAll()
		} else if in.backlog && w.flushesWithFold() {
			c.flushWave(backlogFlushBytes)
		}
		return nil
	})
	if err == nil && w.progress.Version != version {
		w.metrics.ChangeLatency.Observe(time.Since(in.oldest).Seconds())
	}
	in.resize()
	in.empty()
	return err
}

// foldUntimed is foldBatch for events whose times the timeline already has.
func (c *commit) foldUntimed(ctx context.Context, position int64) error {
	counted := c.folder.Timeline
	c.folder.Timeline = fold.Timeline{Volume: counted.Volume}
	err := c.foldBatch(ctx, position)
	counted.Volume = c.folder.Timeline.Volume
	c.folder.Timeline = counted
	return err
}
