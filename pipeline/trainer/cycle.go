package trainer

import (
	"context"
	"time"

	"shoal/stages/aggregate"
	"shoal/state"
)

// arrivalTime is how long the first fit waits for a load that is still arriving.
const arrivalTime = 5 * time.Second

// cycle passes a barrier, advances the clock, and learns from whatever has changed.
func (t *trainer) cycle(ctx context.Context) error {
	if err := t.feed.Refresh(ctx); err != nil {
		return err
	}
	t.heard = t.feed.Current().Asked
	if err := t.keepLedger(ctx); err != nil {
		return err
	}
	// Orders come first, so that a pinned model need not wait for a backlog.
	if err := t.carryOutOrders(ctx); err != nil {
		return err
	}
	passage, err := t.barrier.Pass(ctx)
	if err != nil {
		return err
	}
	if t.generation.Live && passage.AnnouncedTo != t.announcedTo {
		return errOutOfTurn
	}
	if err := t.releaseRejects(ctx); err != nil {
		return err
	}
	done := t.complete(&checkpoint{passage: passage, request: t.heard})
	asked := done != nil && done.request > t.control.Answered
	census := state.Count(passage.Shards)
	mayWaitForLoad := t.control.Epoch == 0 && !asked && !t.generation.Promoting
	if mayWaitForLoad && !t.loadHasArrived(census.Events) {
		return nil
	}

	rejecting := t.judgeRejects(passage.Tallies)
	switch {
	case !t.hasClock():
		t.setClock(passage)
	case done != nil && !rejecting:
		t.setClock(done.passage)
	}
	if done != nil {
		t.releaseIDs(done.passage)
	}
	census.Clock = t.control.Clock
	if edition := t.generation.Entry.Edition; t.control.Edition != edition {
		t.newEpoch()
		t.control.Edition = edition
		t.control.Urgent = t.control.Epoch
	}
	if err := t.scrubModels(ctx); err != nil {
		return err
	}
	if err := t.learn(ctx, census, asked); err != nil {
		return err
	}
	t.control.Seen = census
	if asked {
		t.control.Answered = done.request
		t.control.Urgent = t.control.Epoch
	}
	return t.save(ctx, nil, nil)
}

// loadHasArrived keeps the first model from being fitted on the first few users of a load.
func (t *trainer) loadHasArrived(events int64) bool {
	if events > 0 && t.arrivingSince.IsZero() {
		t.arrivingSince = time.Now()
	}
	quiet := events == t.arrived
	t.arrived = events
	return events > 0 && (quiet || time.Since(t.arrivingSince) > arrivalTime)
}

// newEpoch uses the wall clock so that an epoch which a failover lost is not used again.
func (t *trainer) newEpoch() { t.control.Epoch = max(t.control.Epoch+1, time.Now().UnixMicro()) }

func (t *trainer) learn(ctx context.Context, census state.Census, asked bool) error {
	if t.generation.Promoting && t.hasLiveIDs() {
		return nil // the promotion has fixed the ids that the rows are taking on
	}
	if err := t.holdCarried(ctx); err != nil {
		return err
	}
	if t.refitDue(census, asked) {
		return t.refit(ctx, census)
	}
	if census == t.control.Seen || t.control.Pinned {
		return nil
	}
	users, err := t.draw(ctx)
	if err != nil {
		return err
	}
	outcome := t.learner.Update(users, t.now())
	if err := t.adopt(ctx, outcome); err != nil || !outcome.RefitDue {
		return err
	}
	return t.refit(ctx, census)
}

// now is the pipeline's clock, or the wall clock before there is one.
func (t *trainer) now() int64 {
	if t.control.Clock == aggregate.NoTime {
		return time.Now().UnixMicro()
	}
	return t.control.Clock
}
