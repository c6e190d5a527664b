// Package trainer owns the clock and the models. One trainer runs for each generation, beside the worker of
// shard 0. It passes barriers, learns, announces segments, carries out operators' orders, and drives a promotion.
package trainer

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/assign"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/survey"
	"shoal/state"
)

const (
	cyclePace = time.Second
	// restingPace takes over once a cycle has found nothing new.
	restingPace = 4 * time.Second
)

// Role is what a generation's trainer needs.
type Role struct {
	Generation *control.Generation
	Kafka      control.Kafka
	Catalog    control.Catalog
	Retry      control.Retrier
	Feed       *control.Feed
	Log        *zap.Logger
}

// Serve trains and records the history until ctx ends. It writes under shard 0's claim, so there is no second
// election. A fit under way when ctx ends stops at its next step. Nothing waits for that, as the claim fences it.
func (r Role) Serve(ctx context.Context, owner *state.Owner) error {
	done := make(chan error, 1)
	go r.recordHistory(ctx, owner)
	go func() { done <- r.Train(ctx, owner) }()
	select {
	case err := <-done:
		if errors.Is(err, control.ErrCatalogChanged) || errors.Is(err, state.ErrFrozen) {
			return nil
		}
		return err
	case <-ctx.Done():
		return nil
	}
}

// Train runs cycles until ctx ends, the claim is lost, or the generation has been promoted.
func (r Role) Train(ctx context.Context, owner *state.Owner) error {
	for {
		t := &trainer{
			generation: r.Generation,
			kafka:      r.Kafka,
			catalog:    r.Catalog,
			retry:      r.Retry,
			feed:       r.Feed,
			log:        r.Log,
			barrier: control.Barrier{
				Generation: r.Generation, Kafka: r.Kafka, Catalog: r.Catalog, Retry: r.Retry, Log: r.Log,
			},
			owner: owner,
			survey: survey.Survey{
				Spec: r.Generation.Spec, Schema: r.Generation.Plan.Schema(), Slots: r.Generation.Entry.Slots,
			},
			folder: fold.New(r.Generation.Plan, r.Generation.Entry.Slots),
		}
		if err := t.run(ctx); !errors.Is(err, errOutOfTurn) {
			return err
		}
	}
}

// trainer is one run of training, from what Redis and the models topic hold.
type trainer struct {
	generation *control.Generation
	kafka      control.Kafka
	catalog    control.Catalog
	retry      control.Retrier
	feed       *control.Feed
	barrier    control.Barrier
	log        *zap.Logger
	owner      *state.Owner

	learner *learn.Learner
	folder  *fold.Folder
	control state.Control
	set     *assign.Set
	survey  survey.Survey
	// announcedTo is where the models topic ends, as far as this trainer knows.
	announcedTo int64
	// heard is the last request for a barrier that a cycle has taken up.
	heard int64
	// unfinished is the oldest checkpoint that waits for an open transaction, or nil.
	unfinished *checkpoint
	// idsReleased is the barrier that last set ReadUntil, or nil.
	idsReleased *control.Passage
	// inherited is as much of the predecessor's ledger as has been copied.
	inherited *control.Ledger
	memoBasis memoBasis
	// leader is the live generation's last snapshot, if this one follows its models.
	leader *control.Snapshot
	// arrivingSince is when the first events were seen, and arrived how many there were at the last cycle.
	arrivingSince time.Time
	arrived       int64
}

func (t *trainer) run(ctx context.Context) error {
	if err := t.resume(ctx); err != nil || t.generation.Entry.Loading {
		return err
	}
	for {
		seen := t.control.Seen
		if err := t.cycle(ctx); err != nil {
			return err
		}
		if t.generation.Promoting && t.control.Epoch != 0 {
			return t.promote(ctx)
		}
		pace := cyclePace
		if seen.Events > 0 && t.control.Seen == seen {
			pace = restingPace
		}
		if t.heard > t.control.Answered { // someone is waiting for a transaction to end
			pace = control.FeedPace
		}
		if err := t.rest(ctx, min(pace, t.generation.Spec.Interval/10)); err != nil {
			return err
		}
	}
}

// rest waits for the next cycle, which comes at once when someone asks for a barrier.
func (t *trainer) rest(ctx context.Context, pause time.Duration) error {
	due := time.After(pause)
	for snapshot := t.feed.Current(); snapshot.Asked <= t.heard; snapshot = t.feed.Current() {
		select {
		case <-snapshot.Stale:
		case <-due:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (t *trainer) resume(ctx context.Context) error {
	stored, err := t.readSnapshot(ctx, t.generation.Keys)
	if err != nil {
		return err
	}
	t.control = *stored.Control
	t.set = stored.Set
	if t.control.Edition > t.generation.Entry.Edition {
		return control.ErrCatalogChanged
	}
	t.control.Clock = stored.Clock()
	t.folder.Clock = stored.Clock()
	t.learner, err = learn.New(t.generation.Spec, t.generation.Plan.Schema())
	if err != nil {
		return err
	}
	t.learner.WarmUp(true)
	if !t.generation.Live {
		t.learner.Resume(t.set, nil)
		return nil
	}
	announced, err := t.readAnnouncements(ctx)
	if err != nil {
		return err
	}
	t.learner.Resume(t.set, announced.lastIDs())
	// A rebuild must not take the predecessor's ids again, as the two have since given theirs to different segments.
	if t.set == nil && t.predecessor() != "" && t.generation.Entry.Name == topology.FirstGeneration {
		if err := t.inheritModels(ctx, announced); err != nil {
			return err
		}
	}
	if err := t.recoverNames(ctx, announced); err != nil {
		return err
	}
	return t.announce(ctx, announced.corrections(t.set))
}

func (t *trainer) readSnapshot(ctx context.Context, keys *state.Keyspace) (*control.Snapshot, error) {
	return control.Get(ctx, t.retry, "read the models", func(ctx context.Context) (*control.Snapshot, error) {
		return control.ReadSnapshot(ctx, keys, t.feed.Current())
	})
}
