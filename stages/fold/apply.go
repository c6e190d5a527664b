package fold

import (
	"math"
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
)

// Apply folds events, which may be none, into the user's row, and assigns the user.
func (f *Folder) Apply(user, head []byte, events Events) (*Result, error) {
	if err := f.apply(user, head, events); err != nil {
		return nil, userError(user, err)
	}
	return &f.result, nil
}

func (f *Folder) apply(user, head []byte, events Events) error {
	if err := f.load(user, head); err != nil {
		return err
	}
	if err := f.logEvents(user, events); err != nil {
		return err
	}
	active, err := f.foldEvents(user, events)
	if err != nil {
		return err
	}
	f.row.Expire(min(f.Horizon, f.Clock), f.ReadUntil)
	f.expirePanel(min(f.Horizon, f.Clock))
	pendingChanged, err := f.assign(user)
	if err != nil {
		return err
	}
	moved := !slices.Equal(f.next, f.head.Segments)
	if moved || pendingChanged {
		if err := f.explain(user, active); err != nil {
			return err
		}
	}
	f.head.scoredBy = 0
	if f.assigner != nil && !f.Provisional {
		f.head.scoredBy = f.set.Number
	}
	if f.assigner != nil && f.head.Version != 0 && !f.Provisional && f.gone() {
		f.addTombstone()
	}
	// A row that was stored unscored cannot say later whether a move is the model's doing.
	firstScore := len(head) > 0 && f.head.scoredAt == 0 && f.result.values != nil
	if moved || pendingChanged || firstScore || f.row.Changed() || f.record.Changed() || f.result.Tombstone != 0 {
		return f.store()
	}
	return f.row.Err()
}

// foldEvents reports whether any event was the user's own doing, as a cancellation is and a label is not.
func (f *Folder) foldEvents(user []byte, events Events) (active bool, err error) {
	if events.at == 0 {
		return false, nil
	}
	erased, labelled := f.Erasures.Cutoff(user), aggregate.NoTime
	labelArrived := false
	if f.labelled {
		labelled, labelArrived = f.labelTime(events, erased)
	}
	folded := false
	foldBetween := func(after, until int64) {
		for e := range events.all {
			if at := e.Time(); at <= after || at > until || err != nil {
				continue
			}
			isActivity := f.plan.IsActivity(e)
			if isActivity {
				f.Timeline.Observe(e.Time()) // even if it is erased, so that a replay finds the same clock
			}
			if erased == aggregate.NoTime || f.plan.HappenedAt(e) > erased {
				folded = true
				active = active || isActivity || !f.plan.IsLabel(e)
				err = f.row.Fold(e)
			}
		}
	}
	// The events up to the label go first, so that the row can be copied as an example.
	reached := labelled
	if labelled != aggregate.NoTime {
		foldBetween(aggregate.NoTime, labelled)
		if f.row.LastActivity() == aggregate.NoTime {
			reached += labelGrace
			foldBetween(labelled, reached)
		}
		if folded && err == nil {
			err = f.takeExample(labelled, labelArrived)
		}
	}
	foldBetween(reached, math.MaxInt64)
	return active, err
}

// assign works out the user's next segments, and reports whether their pending moves changed.
func (f *Folder) assign(user []byte) (pendingChanged bool, err error) {
	if f.assigner == nil {
		return false, nil
	}
	r := &f.result
	r.values, r.At, err = f.row.Score(f.Clock)
	if err != nil {
		return false, err
	}
	if !f.Provisional {
		f.waited = append(f.waited[:0], f.head.Pending...)
		return f.assigner.Settle(user, r.values, r.At, f.head.Segments, f.head.Pending, f.next), nil
	}
	if f.carried.any() {
		return f.settleCarried(user), nil
	}
	f.assigner.Assign(user, r.values, f.nowhere, f.next)
	pendingChanged = slices.ContainsFunc(f.head.Pending, assign.Pending.Waiting)
	clear(f.head.Pending)
	return pendingChanged, nil
}

// gone reports whether the user has no segment, and nothing that could matter at the clock. Their row may outlast
// that, for the sake of the horizon or the panel.
func (f *Folder) gone() bool { return slices.Equal(f.next, f.nowhere) && f.row.EmptyAt(f.Clock) }

// store packs the new head, or drops a user who has nothing left.
func (f *Folder) store() (err error) {
	copy(f.head.Segments, f.next)
	f.head.scoredAt = 0
	if f.result.values != nil {
		f.head.scoredAt = f.result.At / microsPerSecond
	}
	f.storePanel()
	f.packed = f.head.appendFront(f.packed[:0])
	front := len(f.packed)
	f.packed, err = f.row.Append(f.packed)
	if err != nil {
		return err
	}
	f.result.Changed = true
	f.result.Parts = f.row.Parts(f.result.Parts)
	owesTombstone := f.head.Version != 0 && !f.Provisional
	if len(f.packed) > front || len(f.head.Extra) > 0 || !slices.Equal(f.next, f.nowhere) || owesTombstone {
		f.result.Row = f.packed
	}
	return nil
}
