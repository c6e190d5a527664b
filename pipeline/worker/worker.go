package worker

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// checkPace is how often an idle worker looks for a lost claim or a gap.
const checkPace = 5 * time.Second

// Worker owns one shard. It is for one goroutine.
//
// Invariants:
//
//  1. Redis and the shard topic together are the truth. All that is in memory can be redone from them.
//  2. A commit stores every row whose segments it changes, so no change is published before Redis holds it.
//  3. Other rows are written behind. Each holds its position in the log, and the progress holds the offset before
//     which none lacks an event. Redo skips the events that a row already has.
//  4. A row's head and parts are stored in one commit.
//  5. Nobody is rescored on a partial history: not in redo, not in a recovery, and no sweep before catching up.
type Worker struct {
	index      int
	generation *control.Generation
	kafka      control.Kafka
	retry      control.Retrier
	feed       *control.Feed
	metrics    *control.Metrics
	log        *zap.Logger
	workspaces *workspaces

	owner    *state.Owner
	progress *state.Progress
	snapshot *control.Snapshot
	cache    *rowCache

	intake    intake
	flusher   flusher
	publisher publisher
	recovery  recovery
	carrier   carrier
	outbox    topology.Outbox

	erasures *fold.Erasures
	// erasuresRead is how many of the snapshot's erasures have been considered.
	erasuresRead int
	// endAtClaim is where the shard's partition ended when it was claimed.
	endAtClaim       int64
	sweepAt, checkAt time.Time
}

func (w *Worker) partition() kafka.Partition { return w.generation.ShardPartition(w.index) }

// Offset is the next record of the shard topic that Ingest expects.
func (w *Worker) Offset() int64 { return w.intake.offset }

// Claim fences out the shard's earlier owners, and redoes what their last commit left unwritten.
func (w *Worker) Claim(ctx context.Context) (*state.Owner, error) {
	var claimed *state.Claimed
	err := w.retry.Do(ctx, "claim a shard", func() (err error) {
		w.owner, claimed, err = w.generation.Keys.Shard(w.index).Claim(ctx, w.generation.Term, w.cache.owner)
		return err
	})
	if err != nil {
		return nil, err
	}
	w.progress = claimed.Progress
	w.snapshot = w.feed.Current()
	w.publisher.resume(w.progress.Publication, claimed.Published)
	if w.publisher.agrees() {
		w.outbox = claimed.Outbox
	}
	if !claimed.Unchanged || w.cache.hasDirty() {
		w.cache.reset(w.progress.Rows == 0)
	}
	w.cache.owner = w.owner
	if err := w.dropOutboxIfPublished(ctx); err != nil {
		return nil, err
	}

	span, err := w.kafka.Span(ctx, w.partition())
	if err != nil {
		return nil, err
	}
	w.endAtClaim = span.End
	return w.owner, w.redo(ctx, span)
}

func (w *Worker) run(ctx context.Context, mirror *control.OffsetMirror) error {
	rounds := control.Rounds{Shards: 1}
	reader := w.kafka.Client.NewReader(ctx, map[kafka.Partition]int64{w.partition(): w.Offset()}, kafka.ReadOptions{
		MaxBytes: 256 << 10,
		Due:      rounds.WorkerDue,
		TopicIDs: w.generation.TopicIDs(),
		Epochs:   map[kafka.Partition]kafka.Epoch{w.partition(): w.intake.epoch},
	})
	defer reader.Close()
	work, cancel := control.Draining(ctx)
	defer cancel()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		next, err := w.Step(work)
		if err != nil {
			return fmt.Errorf("shard %d: %w", w.index, err)
		}
		mirror.Note(w.partition(), w.progress.Folded)
		timer.Reset(time.Until(next))
		select {
		case fetch, open := <-reader.Fetches():
			if !open {
				continue
			}
			waiting := w.intake.count
			if err := w.Ingest(fetch); err != nil {
				return err
			}
			rounds.Count(w.intake.count - waiting)
		case <-w.snapshot.Stale:
		case <-timer.C:
		}
	}
	if err := w.foldWaiting(work); err != nil {
		return err
	}
	return w.flushAll(work)
}

// Step does whatever is due, and returns when more will be.
func (w *Worker) Step(ctx context.Context) (next time.Time, err error) {
	known := w.snapshot
	w.snapshot = w.feed.Current()
	// Someone who is waiting should not have to sit out an idle spell for a gap to be found.
	if known.Asked != w.snapshot.Asked {
		w.checkAt = time.Time{}
	}
	next = time.Now().Add(checkPace)
	for _, task := range tasks {
		if at, wanted := task.due(w); wanted && !time.Now().Before(at) {
			if err := task.run(w, ctx); err != nil {
				return next, err
			}
		}
	}
	for _, task := range tasks {
		if at, wanted := task.due(w); wanted {
			next = earlier(next, at)
		}
	}
	return next, nil
}

// tasks are all that a worker does, in the order that Step tries them. The zero time means at once.
var tasks = []struct {
	due func(*Worker) (at time.Time, wanted bool)
	run func(*Worker, context.Context) error
}{
	{(*Worker).checkDue, (*Worker).check},
	{(*Worker).recoveryDue, (*Worker).requestBarrier},
	{(*Worker).erasureDue, (*Worker).erase},
	{(*Worker).carryDue, (*Worker).carry},
	{(*Worker).foldDue, (*Worker).foldWaiting},
	{(*Worker).flushDue, (*Worker).flush},
	{(*Worker).sweepDue, (*Worker).sweep},
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
