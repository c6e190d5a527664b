package worker

import (
	"cmp"
	"context"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/userdata"
	"shoal/state"
)

func (w *Worker) erasureDue() (at time.Time, wanted bool) {
	return time.Time{}, w.progress.Erased < w.snapshot.ErasedTo
}

// newErasures returns the shard's erasures before an offset of their topic that the worker has not considered yet.
func (w *Worker) newErasures(before int64) (erasures []control.Erasure) {
	for _, e := range w.snapshot.Erasures[w.erasuresRead:] {
		if e.Offset >= before {
			break
		}
		w.erasuresRead++
		concerned := e.Shard(w.generation.Spec.Shards) == w.index && e.AppliesTo(w.generation.Entry)
		if concerned && !w.erasures.Has(e.Erasure) {
			erasures = append(erasures, e)
		}
	}
	return erasures
}

// learn makes the worker drop the erased users' events from now on, and returns those erasures as a set.
func (w *Worker) learn(erasures []control.Erasure) (learned *fold.Erasures) {
	var cut *topology.Cut
	var ends map[string]int64
	for _, e := range erasures {
		if e.Cut != cut {
			cut, ends = e.Cut, e.Cut.Streams(w.generation.Entry)
		}
		w.intake.taken.Cuts.Add(e.Erasure, ends)
		w.erasures = w.erasures.Add(e.Erasure)
		learned = learned.Add(e.Erasure)
	}
	return learned
}

// erase drops the rows of newly erased users. Such a row may already hold events that were sent after the erasure,
// while that was on its way here, so those are read and folded again. A crash part way repeats it all.
func (w *Worker) erase(ctx context.Context) error {
	erasures := w.newErasures(w.snapshot.ErasedTo)
	var later userdata.Entries
	if len(erasures) > 0 {
		// With nothing left to fold or redo, no crash can fold an old event under the new erasures or bring a row back.
		if err := w.foldWaiting(ctx); err != nil {
			return err
		}
		if err := w.flushAll(ctx); err != nil {
			return err
		}
		learned := w.learn(erasures)
		isErased := func(user []byte) bool { return learned.Cutoff(user) != aggregate.NoTime }
		users, err := w.listUsers(ctx, isErased)
		if err != nil {
			return err
		}
		if err := w.commitUsers(ctx, users, (*commit).erase); err != nil {
			return err
		}
		first := slices.MinFunc(erasures, func(a, b control.Erasure) int { return cmp.Compare(a.Cutoff, b.Cutoff) })
		later, err = w.readAgain(ctx, first.RoutedSince(), isErased)
		if err != nil {
			return err
		}
	}
	w.progress.Erased = w.snapshot.ErasedTo
	return w.commit(ctx, 0, func(c *commit) error { return c.foldAgain(ctx, later) })
}

// readAgain returns the chosen users' events that were routed since a time, have been folded, and no cut covers.
func (w *Worker) readAgain(ctx context.Context, since time.Time, chosen func([]byte) bool) (userdata.Entries, error) {
	if w.intake.offset == 0 {
		return nil, nil
	}
	partition := w.partition()
	starts, err := control.Get(ctx, w.retry, "read Kafka's offsets", func(ctx context.Context) (offsets, error) {
		return w.kafka.Client.OffsetsAt(ctx, []kafka.Partition{partition}, since)
	})
	if err != nil {
		return nil, err
	}
	var events userdata.Entries
	again := intake{marks: topology.Marks{}, taken: topology.Taken{Cuts: w.intake.taken.Cuts}}
	from := max(starts[partition], w.generation.Entry.Topics[partition.Topic].Floor[w.index])
	err = w.kafka.Client.ReadRange(ctx, partition, from, w.intake.offset, func(record *kafka.Record) error {
		control.Heartbeat(ctx)
		again.empty()
		err := again.take(w.generation.Plan, partition, record)
		for user, event := range again.taken.Waiting.All {
			if chosen(user) {
				events.Add(user, event)
			}
		}
		return err
	})
	return events, err
}

type offsets = map[kafka.Partition]int64

// foldAgain folds events that have been counted before, and stores their rows.
func (c *commit) foldAgain(ctx context.Context, events userdata.Entries) error {
	if len(events) == 0 {
		return nil
	}
	c.batch.AddAll(events)
	err := c.foldUntimed(ctx, c.worker.progress.Base+c.worker.intake.offset)
	// No redo would bring these events back, so their rows cannot be written behind.
	for user := range c.batch.All() {
		c.worker.cache.write(user, &c.writes)
	}
	return err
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
