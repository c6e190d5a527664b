package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/state"
)

const (
	// Rounds are further apart once one has found nothing new.
	roundPace, restingPace = time.Second, 4 * time.Second
	// settleTime is how long the first fit waits for a load that is still arriving.
	settleTime = 5 * time.Second
	// So many of the latest model sets are kept for `pin`, and so many refits besides.
	keptModels, keptRefits = 3, 5
)

// trainer advances the clock and the models. It writes under shard 0's claim, so there is no second election.
type trainer struct {
	*build
	owner    *state.Owner
	learner  *learn.Learner
	folder   *fold.Folder
	control  state.Control
	set      *assign.Set
	snapshot *describe.Snapshot
	// announcedTo is where the models topic ends, as far as this trainer knows.
	announcedTo int64
	// arriving is when the first events were seen, and arrived how many there were at the last round.
	arriving time.Time
	arrived  int64
}

// train does not wait for a fit under way when ctx ends, as the claim fences what it would write.
func (b *build) train(ctx context.Context, owner *state.Owner) error {
	done := make(chan error, 1)
	go b.chronicle(ctx, owner)
	go func() { done <- b.keepTraining(ctx, owner) }()
	select {
	case err := <-done:
		if !errors.Is(err, errRestarting) && !errors.Is(err, state.ErrFrozen) {
			return err
		}
	case <-ctx.Done():
	}
	return nil
}

func (b *build) keepTraining(ctx context.Context, owner *state.Owner) error {
	for {
		if err := (&trainer{build: b, owner: owner, folder: fold.New(b.plan, b.Slots)}).run(ctx); !errors.Is(err, errOutOfTurn) {
			return err
		}
	}
}

func (t *trainer) run(ctx context.Context) error {
	if err := t.resume(ctx); err != nil || t.Loading {
		return err
	}
	for {
		seen, pace := t.control.Seen, roundPace
		if err := t.round(ctx); err != nil {
			return err
		}
		if seen.Events > 0 && t.control.Seen == seen {
			pace = restingPace
		}
		if t.promoting && t.control.Epoch != 0 {
			return t.promote(ctx)
		}
		due := time.After(min(pace, t.Spec.Interval/10))
		for n := t.feed.current(); due != nil && n.asked <= t.control.Answered; n = t.feed.current() {
			select {
			case <-n.stale:
			case <-due:
				due = nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
}

func (t *trainer) resume(ctx context.Context) error {
	n, err := get(ctx, t.Pipeline, "read the models", func(ctx context.Context) (*news, error) { return readNews(ctx, t.state, t.feed.current()) })
	if err != nil {
		return err
	}
	t.control, t.set = *n.control, n.set
	if t.control.Edition > t.Edition {
		return errRestarting
	}
	t.control.Clock, t.folder.Clock = n.clock(), n.clock()
	if t.learner, err = learn.New(t.Spec, t.plan.Schema()); err != nil {
		return err
	}
	if !t.live {
		t.learner.Resume(t.set, nil)
		return nil
	}
	announced, err := t.readAnnouncements(ctx)
	if err != nil {
		return err
	}
	t.learner.Resume(t.set, announced.lastIDs())
	return t.announce(ctx, announced.corrections(t.set))
}

// round passes a barrier, advances the clock, and learns from whatever has changed.
func (t *trainer) round(ctx context.Context) error {
	if err := t.refresh(ctx); err != nil {
		return err
	}
	request := t.feed.current().asked
	if err := t.obey(ctx); err != nil { // first, so that a pinned model need not wait for a backlog
		return err
	}
	s, err := t.barrier(ctx)
	if err != nil {
		return err
	}
	if t.live && s.announcedTo != t.announcedTo {
		return errOutOfTurn
	}
	asked, now := request > t.control.Answered, census(s.shards)
	if t.control.Epoch == 0 && !asked && !t.promoting && !t.settled(now.Events) {
		return nil
	}
	t.judgeRejects(s.tallies)
	// While a source is being rejected its users only seem silent, so the clock holds.
	held := len(t.control.Alarms) > 0 && t.control.Clock != aggregate.NoTime
	if t.control.Epoch == 0 || !held && s.latest > t.control.Clock {
		t.control.Clock = s.latest
		t.newEpoch()
	}
	if t.control.Edition != t.Edition {
		t.newEpoch()
		t.control.Edition, t.control.Rush = t.Edition, t.control.Epoch
	}
	now.Clock, t.folder.Clock = t.control.Clock, t.control.Clock

	if err := t.learn(ctx, s, now, asked); err != nil {
		return err
	}
	if t.control.Seen = now; asked {
		t.control.Answered, t.control.Rush = request, t.control.Epoch
	}
	return t.save(ctx, nil, nil)
}

// settled keeps the first model from being fitted on the first few users of a load.
func (t *trainer) settled(events int64) bool {
	if events > 0 && t.arriving.IsZero() {
		t.arriving = time.Now()
	}
	quiet := events == t.arrived
	t.arrived = events
	return events > 0 && (quiet || time.Since(t.arriving) > settleTime)
}

// newEpoch uses the wall clock so that an epoch which a failover lost is not used again.
func (t *trainer) newEpoch() { t.control.Epoch = max(t.control.Epoch+1, nowMicros()) }

func (t *trainer) learn(ctx context.Context, s *survey, now state.Census, asked bool) error {
	// A promotion has already fixed the ids that the rows are taking on.
	if t.promoting && t.control.Matched > t.term {
		return nil
	}
	if t.refitDue(now, asked) {
		return t.refit(ctx, s, now)
	}
	if now == t.control.Seen || t.control.Pinned {
		return nil
	}
	users, err := t.draw(ctx)
	if err != nil {
		return err
	}
	outcome := t.learner.Update(users, t.at())
	if err := t.adopt(ctx, outcome); err != nil || !outcome.RefitDue {
		return err
	}
	return t.refit(ctx, s, now)
}

func (t *trainer) at() int64 {
	if t.control.Clock == aggregate.NoTime {
		return nowMicros()
	}
	return t.control.Clock
}

// adopt announces a new model set and only then lets the workers have it, so that no change cites an unknown segment.
func (t *trainer) adopt(ctx context.Context, outcome learn.Outcome) error {
	if !outcome.Changed {
		return nil
	}
	if t.live || t.control.Matched > t.term {
		if err := t.announce(ctx, outcome.Announcements); err != nil {
			return err
		}
	}
	stored, err := json.Marshal(outcome.Set)
	if err != nil {
		return err
	}
	models := []state.ModelRef{{Number: outcome.Set.Number, Digest: state.Digest(stored), At: time.Now().UTC(), Refitted: outcome.Adopted}}
	for i, ref := range t.control.Models {
		if i+1 < keptModels || ref.Refitted && len(models) < keptModels+keptRefits {
			models = append(models, ref)
		}
	}
	t.set, t.control.Models = outcome.Set, models
	if t.newEpoch(); outcome.Adopted {
		t.control.Rush = t.control.Epoch
	}
	return t.save(ctx, stored, nil)
}

func (t *trainer) save(ctx context.Context, model, report []byte) error {
	before := t.control.Revision
	err := t.retry(ctx, "save the models", func() error { return t.state.SaveControl(ctx, t.owner, t.term, &t.control, model, report) })
	if err != nil || t.control.Revision == before {
		return err
	}
	return t.refresh(ctx)
}
