package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"shoal/pipeline/broker"
	"shoal/stages/fold"
	"shoal/state"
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
	// checkPace is how often an idle worker looks for a lost claim or a gap.
	checkPace = 5 * time.Second
)

// work runs this process's shards, and the trainer if shard 0 is among them, for one generation of the group.
func (b *build) work(ctx context.Context, assignment *broker.Assignment) error {
	if err := b.catchUp(ctx); err != nil {
		return quiet(ctx, err)
	}
	defer b.joined()()
	mirror := b.mirrorOffsets(assignment)
	defer mirror.close()
	previous := b.caches
	b.caches = map[int]*rowCache{}
	group, running := errgroup.WithContext(ctx)
	for _, partition := range assignment.Partitions {
		cache := previous[partition.Index]
		if cache == nil {
			cache = &rowCache{}
		}
		cache.limit, b.caches[partition.Index] = b.cacheBytes/len(assignment.Partitions), cache
		w := &worker{build: b, index: partition.Index, cache: cache, eventSize: firstEventSize}
		group.Go(func() error {
			ctx, done := b.watch(running, fmt.Sprint("shard ", w.index))
			defer done()
			if err := w.claim(ctx); err != nil {
				return err
			}
			if w.index == 0 {
				group.Go(func() error { return b.train(running, w.owner) })
			}
			return w.run(ctx, mirror)
		})
	}
	b.log.Info("working", zap.Int("shards", len(assignment.Partitions)))
	<-running.Done()
	err := quiet(ctx, group.Wait())
	if errors.Is(err, state.ErrFenced) || errors.Is(err, state.ErrSealed) {
		// This may be the rightful owner, displaced by a late claim, so it asks the group again rather than idle.
		b.meters.fenced.Inc()
		b.log.Info("lost a shard; rejoining", zap.Error(err))
		return quiet(ctx, sleep(ctx, catalogPace))
	}
	return err
}

// worker owns one shard. Redis is the truth: all that is here is either committed or about to be.
type worker struct {
	*build
	index    int
	owner    *state.Owner
	progress *state.Progress
	cache    *rowCache
	news     *news

	// What has been read from the shard topic, of which waiting is the part not yet committed.
	waiting    fold.Entries
	marks      marks
	offset     int64
	taken      int64
	oldest     time.Time // when the first of the batch reached its source topic
	startedAt  int64     // the end of the partition at the claim
	rowSize    int       // lately, in bytes written for each user
	eventSize  int       // and for each event, with its changes
	erasures   *fold.Erasures
	erasuresAt int // how many of the news's erasures have been considered

	// published is the committed end of the changes partition; tail is where the next record should land.
	published, tail int64
	gap, repairing  bool
	outbox          []byte

	commitAt, committedAt, sweepAt, checkAt time.Time
}

func (w *worker) partition() broker.Partition {
	return broker.Partition{Topic: w.shardTopic, Index: w.index}
}

func (w *worker) claim(ctx context.Context) error {
	var claimed *state.Claimed
	err := w.retry(ctx, "claim a shard", func() (err error) {
		w.owner, claimed, err = w.state.Shard(w.index).Claim(ctx, w.term, w.cache.owner)
		return err
	})
	if err != nil {
		return err
	}
	w.progress, w.published, w.tail = claimed.Progress, claimed.Published, claimed.Published
	if !claimed.Unchanged {
		w.cache.reset(w.progress.Rows == 0)
	}
	w.cache.owner = w.owner
	if w.publishing() {
		w.outbox = claimed.Outbox
	}
	w.offset, w.marks = shardOffset(w.Topics[w.shardTopic], w.index, w.progress), cloneMarks(w.progress.Marks)
	span, err := w.span(ctx, w.partition())
	w.startedAt = span.End
	return err
}

func cloneMarks(from map[string][]int64) marks {
	clone := maps.Clone(from)
	for stream, next := range clone {
		clone[stream] = slices.Clone(next)
	}
	return clone
}

func (w *worker) run(ctx context.Context, mirror *offsetMirror) error {
	reader := w.kafka.NewReader(ctx, map[broker.Partition]int64{w.partition(): w.offset}, broker.ReadOptions{
		MaxBytes: 512 << 10, Pace: streamPace, Phase: routingTime, TopicIDs: w.topicIDs(),
	})
	defer reader.Close()
	work, cancel := draining(ctx)
	defer cancel()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		next, err := w.step(work)
		if err != nil {
			return fmt.Errorf("shard %d: %w", w.index, err)
		}
		mirror.note(w.partition(), w.progress.Offset)
		timer.Reset(time.Until(next))
		select {
		case fetch, open := <-reader.Fetches():
			if open {
				if err := w.ingest(fetch); err != nil {
					return err
				}
			}
		case <-w.news.stale:
		case <-timer.C:
		}
	}
	return w.commitBatch(work)
}

// step does whatever is due, and returns when more will be.
func (w *worker) step(ctx context.Context) (next time.Time, err error) {
	// Someone who is waiting should not have to sit out an idle spell for a gap to be found.
	known := w.news
	if w.news = w.feed.current(); known != nil && known.asked != w.news.asked {
		w.checkAt = time.Time{}
	}
	if !time.Now().Before(w.checkAt) {
		if err := w.check(ctx); err != nil {
			return next, err
		}
		w.checkAt = onTheBeat(checkPace)
	}
	if err := w.erase(ctx); err != nil {
		return next, err
	}
	if w.uncommitted() && !time.Now().Before(w.commitAt) {
		if err := w.commitBatch(ctx); err != nil {
			return next, err
		}
	}
	if w.sweepWanted() && !time.Now().Before(w.nextSweep()) {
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

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func (w *worker) uncommitted() bool {
	return w.offset != w.progress.Offset || w.progress.Incarnation != w.Topics[w.shardTopic].Incarnation
}

// ingest adds a fetch to the batch, and decides when to commit it.
func (w *worker) ingest(fetch *broker.Fetch) error {
	if fetch.Err != nil {
		return withRemedy(fetch.Err)
	}
	defer fetch.Release()
	now, part := time.Now(), fetch.Parts[0]
	if !w.uncommitted() && now.Sub(w.committedAt) > backlogPace {
		w.committedAt = now // an idle spell does not count towards a backlog's first batch
	}
	backlog := part.Next < part.Stable
	for _, record := range part.Records {
		taken, from, err := w.marks.take(&w.waiting, w.plan, record.Value)
		if err != nil {
			return fmt.Errorf("%v, offset %d: %w; only Shoal may write to that topic", part.Partition, record.Offset, err)
		}
		if taken > 0 && (w.taken == 0 || from.at.Before(w.oldest)) {
			w.oldest = from.at
		}
		w.taken, backlog = w.taken+taken, backlog || from.backlog
	}
	w.offset = part.Next
	full := w.taken >= commitEvents || int(w.taken)*w.eventSize >= commitBytes || len(w.waiting) >= 2*commitBytes
	if w.commitAt = now; backlog && !full {
		w.commitAt = earlier(w.committedAt.Add(backlogPace), now.Add(backlogLull))
	}
	return nil
}

// commitBatch folds what has been read, and commits it with the marks and offset that say so.
func (w *worker) commitBatch(ctx context.Context) error {
	if !w.uncommitted() {
		return nil
	}
	version := w.progress.Version
	err := w.commit(ctx, func(c *commit) error {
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
			w.rowSize, w.eventSize = c.writes.Size()/c.batch.Len(), (c.writes.Size()+len(c.outbox.finish()))/int(w.taken)
		}
		w.progress.Offset, w.progress.Incarnation = w.offset, w.Topics[w.shardTopic].Incarnation
		w.progress.Marks, w.progress.Events = cloneMarks(w.marks), w.progress.Events+w.taken
		return nil
	})
	if err == nil && w.progress.Version != version {
		w.meters.latency.Observe(time.Since(w.oldest).Seconds())
	}
	w.waiting, w.taken, w.committedAt = w.waiting[:0], 0, time.Now()
	return err
}
