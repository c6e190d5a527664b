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

// Worker owns one shard. Redis is the truth: all that is here is either committed or about to be.
type Worker struct {
	index      int
	generation *control.Generation
	kafka      control.Kafka
	retry      control.Retrier
	feed       *control.Feed
	metrics    *control.Metrics
	log        *zap.Logger
	workspaces chan *workspace

	owner    *state.Owner
	progress *state.Progress
	cache    *rowCache
	snapshot *control.Snapshot

	// What has been read from the shard topic, of which waiting is the part not yet committed.
	waiting    fold.Entries
	marks      topology.Marks
	offset     int64
	taken      int64
	oldest     time.Time // when the first of the batch reached its source topic
	startedAt  int64     // the end of the partition at the claim
	rowSize    int       // lately, in bytes written for each user
	eventSize  int       // and for each event, with its changes
	erasures   *fold.Erasures
	erasuresAt int // how many of the snapshot's erasures have been considered

	publisher publisher
	outbox    topology.Outbox

	commitAt, committedAt, sweepAt, checkAt time.Time
}

func (w *Worker) partition() kafka.Partition { return w.generation.ShardPartition(w.index) }

// Offset is the next record of the shard topic that Ingest expects.
func (w *Worker) Offset() int64 { return w.offset }

// Claim fences out the shard's earlier owners, and goes on from their last commit.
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
	w.publisher.resume(w.progress.Publication, claimed.Published)
	if !claimed.Unchanged {
		w.cache.reset(w.progress.Rows == 0)
	}
	w.cache.owner = w.owner
	if w.publisher.agrees() {
		w.outbox = claimed.Outbox
	}
	w.offset = w.generation.ShardOffset(w.index, w.progress)
	w.marks = topology.Marks(w.progress.Marks).Clone()
	span, err := w.kafka.Span(ctx, w.partition())
	w.startedAt = span.End
	return w.owner, err
}

func (w *Worker) run(ctx context.Context, mirror *control.OffsetMirror) error {
	reader := w.kafka.Client.NewReader(ctx, map[kafka.Partition]int64{w.partition(): w.offset}, kafka.ReadOptions{
		MaxBytes: 512 << 10,
		Pace:     control.StreamPace,
		Phase:    control.RoutingTime,
		TopicIDs: w.generation.TopicIDs(),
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
		mirror.Note(w.partition(), w.progress.Offset)
		timer.Reset(time.Until(next))
		select {
		case fetch, open := <-reader.Fetches():
			if !open {
				continue
			}
			if err := w.Ingest(fetch); err != nil {
				return err
			}
		case <-w.snapshot.Stale:
		case <-timer.C:
		}
	}
	return w.commitBatch(work)
}

// Step does whatever is due, and returns when more will be.
func (w *Worker) Step(ctx context.Context) (next time.Time, err error) {
	known := w.snapshot
	w.snapshot = w.feed.Current()
	// Someone who is waiting should not have to sit out an idle spell for a gap to be found.
	if known != nil && known.Asked != w.snapshot.Asked {
		w.checkAt = time.Time{}
	}
	if isDue(w.checkAt) {
		if err := w.check(ctx); err != nil {
			return next, err
		}
		w.checkAt = control.NextTick(checkPace)
	}
	if err := w.erase(ctx); err != nil {
		return next, err
	}
	if isDue(w.commitAt) {
		if err := w.commitBatch(ctx); err != nil {
			return next, err
		}
	}
	if w.sweepWanted() && isDue(w.nextSweep()) {
		if err := w.sweep(ctx); err != nil {
			return next, err
		}
	}
	next = w.checkAt
	if w.uncommitted() {
		next = earlier(next, w.commitAt)
	}
	if w.sweepWanted() {
		next = earlier(next, w.nextSweep())
	}
	return next, nil
}

func isDue(at time.Time) bool { return !time.Now().Before(at) }

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (w *Worker) loadRows(ctx context.Context, users []string) ([][]byte, error) {
	return control.Get(ctx, w.retry, "load rows", func(ctx context.Context) ([][]byte, error) {
		return w.owner.Rows.Get(ctx, users)
	})
}
