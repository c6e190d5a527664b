package fold

import (
	"slices"

	"shoal/stages/changelog"
)

// waitCauses numbers the causes that a pending move can store.
var waitCauses = []changelog.Cause{1: changelog.Activity, 2: changelog.Time, 3: changelog.Model}

// explain lists the user's moves, and gives a cause to each that has just begun to wait.
func (f *Folder) explain(user []byte, active bool) error {
	if err := f.compareWithEarlier(user); err != nil {
		return err
	}
	for slot, to := range f.next {
		from, pending := f.head.Segments[slot], &f.head.Pending[slot]
		switch {
		case from != to:
			f.addChange(slot, f.slots[slot], from, to, f.causeOf(slot, active))
		case pending.Waiting() && pending.Cause == 0:
			pending.Cause = uint8(max(slices.Index(waitCauses, f.causeOf(slot, active)), 0))
		}
	}
	if len(f.result.Changes) == 0 {
		return nil
	}
	f.recordChanges()
	if f.Provisional {
		return nil
	}
	err := f.row.Expand(f.result.At)
	f.assigner.Hold(user, f.result.values, f.next)
	return err
}

// causeOf says why the user is bound for another segment. A move is the model's doing if today's model makes it even
// for the user as they were when last stored. One that has waited keeps the cause that it began with.
func (f *Folder) causeOf(slot int, active bool) changelog.Cause {
	switch {
	case f.head.Segments[slot] == 0 || f.Provisional:
		return changelog.First
	case f.waitedCause(slot) != "":
		return f.waitedCause(slot)
	case f.byModel[slot] == f.bound[slot]:
		return changelog.Model
	case active:
		return changelog.Activity
	default:
		return changelog.Time
	}
}

func (f *Folder) waitedCause(slot int) changelog.Cause {
	waited := f.waited[slot]
	if !waited.Waiting() || int(waited.Cause) >= len(waitCauses) {
		return ""
	}
	// A move of several scores may go further, when it falls due, than the part of it that waited.
	model := f.set.Model(f.slots[slot])
	due := model != nil && f.next[slot] != f.head.Segments[slot] && waited.Due(model).UnixMicro() <= f.result.At
	if waited.To != f.bound[slot] && !due {
		return ""
	}
	return waitCauses[waited.Cause]
}

// compareWithEarlier notes where the user is bound, at once or after a wait, and where that matters, where the
// model would put them as they were when last stored.
func (f *Folder) compareWithEarlier(user []byte) error {
	if f.Provisional {
		return nil
	}
	matters := false
	for slot, from := range f.head.Segments {
		f.bound[slot] = f.next[slot]
		if pending := f.head.Pending[slot]; pending.Waiting() && from == f.next[slot] {
			f.bound[slot] = pending.To
		}
		matters = matters || from != 0 && from != f.bound[slot] && f.waitedCause(slot) == ""
	}
	if !matters {
		return nil
	}
	if f.head.scoredBy != 0 && f.head.scoredBy == f.set.Number {
		copy(f.byModel, f.head.Segments) // these very models put them there
		return nil
	}
	if err := f.earlier.Open(f.Shard, user, f.head.state); err != nil {
		return err
	}
	values, _, err := f.earlier.Score(f.head.scoredAt * microsPerSecond)
	if err != nil {
		return err
	}
	f.assigner.Reconsider(user, values, f.head.Segments, f.bound, f.byModel)
	return nil
}
