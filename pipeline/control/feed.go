package control

import (
	"context"
	"fmt"
	"sync"
	"time"

	"shoal/internal/retry"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// Feed follows a generation's control, models and erasures once for all of a process's workers.
type Feed struct {
	kafka    Kafka
	retry    Retrier
	keys     *state.Keyspace
	erasures kafka.Partition

	// refreshing keeps an older read from overwriting a newer one.
	refreshing sync.Mutex
	mutex      sync.Mutex
	latest     *Snapshot
}

// NewFeed returns a feed that has read nothing yet.
func NewFeed(g *Generation, cluster Kafka, retry Retrier) *Feed {
	return &Feed{
		kafka:    cluster,
		retry:    retry,
		keys:     g.Keys,
		erasures: topology.ErasuresPartition(g.Pipeline),
		latest:   &Snapshot{Control: &state.Control{}, Stale: make(chan struct{})},
	}
}

// Current returns the latest snapshot.
func (f *Feed) Current() *Snapshot {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return f.latest
}

func (f *Feed) update(change func(*Snapshot)) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	next := *f.latest
	next.Stale = make(chan struct{})
	change(&next)
	close(f.latest.Stale)
	f.latest = &next
}

// Refresh reads the control and the models now.
func (f *Feed) Refresh(ctx context.Context) error {
	f.refreshing.Lock()
	defer f.refreshing.Unlock()
	known := f.Current()
	read, err := Get(ctx, f.retry, "read the models", func(ctx context.Context) (*Snapshot, error) {
		return ReadSnapshot(ctx, f.keys, known)
	})
	if err != nil || !concernsWorkers(known, read) {
		return err
	}
	f.update(func(next *Snapshot) {
		next.Control = read.Control
		next.Set = read.Set
		next.Asked = read.Asked
	})
	return nil
}

// concernsWorkers spares idle workers from waking for the trainer's own bookkeeping.
func concernsWorkers(before, after *Snapshot) bool {
	return after.Control.Epoch != before.Control.Epoch ||
		after.Control.Urgent != before.Control.Urgent ||
		after.Control.Answered != before.Control.Answered ||
		after.Asked != before.Asked
}

// FollowControl refreshes the feed until ctx ends.
func (f *Feed) FollowControl(ctx context.Context) error {
	for retry.Sleep(ctx, time.Until(NextTick(FeedPace))) == nil {
		if err := f.Refresh(ctx); err != nil {
			return IgnoreCancel(ctx, err)
		}
	}
	return nil
}

// FollowErasures reads the erasures topic from its start until ctx ends.
func (f *Feed) FollowErasures(ctx context.Context) error {
	reader := f.kafka.Client.NewReader(ctx, map[kafka.Partition]int64{f.erasures: 0}, kafka.ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			// The cause is not wrapped, because the remedies for other lost records do not apply.
			return fmt.Errorf("%s; Shoal can no longer tell who must stay forgotten, so restore that topic", fetch.Err.Error())
		}
		if err := f.readLedger(fetch); err != nil {
			return err
		}
	}
	return nil
}

func (f *Feed) readLedger(fetch *kafka.Fetch) error {
	defer fetch.Release()
	ledger := f.Current().fork()
	for _, part := range fetch.Parts {
		for _, record := range part.Records {
			if err := ledger.add(record); err != nil {
				return err
			}
		}
		ledger.ErasedTo = part.Next
	}
	f.update(func(next *Snapshot) { next.Ledger = ledger })
	return nil
}

// CatchUp returns once the feed has the current models and the whole ledger.
func (f *Feed) CatchUp(ctx context.Context) error {
	if err := f.CatchUpLedger(ctx); err != nil {
		return err
	}
	return f.Refresh(ctx)
}

// CatchUpLedger returns once the feed has all that the erasures topic holds now.
func (f *Feed) CatchUpLedger(ctx context.Context) error {
	span, err := f.kafka.Span(ctx, f.erasures)
	if err != nil {
		return err
	}
	for snapshot := f.Current(); snapshot.ErasedTo < span.Stable; snapshot = f.Current() {
		select {
		case <-snapshot.Stale:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
