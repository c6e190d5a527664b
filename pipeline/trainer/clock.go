package trainer

import (
	"shoal/pipeline/control"
	"shoal/stages/aggregate"
)

// checkpoint is what a cycle would conclude if no transaction were open on the source topics.
type checkpoint struct {
	passage *control.Passage
	// request is the last request for a barrier that the cycle had seen.
	request int64
}

// complete returns the latest checkpoint whose records have all been read, or nil if there is no new one. Records
// behind an open transaction cannot be read yet, so their users only seem silent, and whoever waits must wait on.
// Some producers always have one open, so the oldest unfinished checkpoint is kept until a later cycle passes it.
func (t *trainer) complete(current *checkpoint) *checkpoint {
	earlier := t.unfinished
	switch {
	case current.passage.HasRead(current.passage):
		t.unfinished = nil
		return current
	case earlier == nil || current.passage.HasRead(earlier.passage):
		t.unfinished = current
		return earlier
	}
	return nil
}

// setClock moves the clock to a passage's time. It may go back, though never past the horizon.
func (t *trainer) setClock(passage *control.Passage) {
	horizon := passage.Horizon
	if t.control.Epoch != 0 {
		horizon = max(horizon, t.control.EarliestClock())
	}
	clock := max(passage.Latest, horizon)
	if t.control.Epoch != 0 && clock == t.control.Clock && horizon == t.control.EarliestClock() {
		return
	}
	t.newEpoch()
	if clock < t.control.Clock {
		t.control.Urgent = t.control.Epoch // users who seemed silent are waiting to be put right
	}
	t.control.Clock = clock
	t.control.Horizon = &horizon
	t.folder.Clock = clock
}

// releaseIDs lets a sweep drop the old ids of the records that have come since the last time.
func (t *trainer) releaseIDs(complete *control.Passage) {
	nothingNew := t.idsReleased != nil && t.idsReleased.HasRead(complete)
	if nothingNew || !t.generation.Plan.DropsIDs() {
		return
	}
	t.idsReleased = complete
	t.control.ReadUntil = complete.ReadUntil
	t.newEpoch()
}

// hasClock is false until the first barrier that found an event.
func (t *trainer) hasClock() bool { return t.control.Epoch != 0 && t.control.Clock != aggregate.NoTime }
