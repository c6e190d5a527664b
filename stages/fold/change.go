package fold

import (
	"shoal/stages/assign"
	"shoal/stages/changelog"
)

func (f *Folder) nextVersion() int64 {
	f.Version++
	return f.Version
}

func (f *Folder) addChange(slot int, segmentation string, from, to assign.ID, cause changelog.Cause) {
	change := changelog.Change{Segmentation: segmentation, Slot: slot, From: from, To: to, Cause: cause}
	if !f.Provisional {
		change.Version = f.nextVersion()
	}
	f.result.Changes = append(f.result.Changes, change)
}

func (f *Folder) addTombstone() {
	f.result.Tombstone = f.nextVersion()
	f.head.Version = 0
}

// recordChanges notes the result's changes in the head. A provisional move was never published, so it has neither
// a time nor a previous segment that would mean anything to a reader.
func (f *Folder) recordChanges() {
	f.stays = f.head.History(f.stays[:0])
	for _, change := range f.result.Changes {
		switch {
		case f.Provisional && change.Slot >= 0 && !f.carried.has(change.Slot):
			f.stays[change.Slot] = Stay{}
		case change.Slot >= 0 && change.From != change.To:
			f.stays[change.Slot] = Stay{Entered: f.result.At / microsPerSecond, Previous: change.From}
		}
		if !f.Provisional {
			f.head.Version = change.Version
		}
	}
	f.keepStays()
}

func (f *Folder) keepStays() {
	f.packedStays = appendStays(f.packedStays[:0], f.stays)
	f.head.stays = f.packedStays
}

// AppendChange appends the message for one of the last Result's changes.
func (f *Folder) AppendChange(dst []byte, c *changelog.Change) []byte {
	r := &f.result
	if !r.begun {
		r.begun = true
		f.writer.Begin(r.User, r.At, r.Segments)
	}
	f.reasons = f.reasons[:0]
	if c.To != 0 && c.From != c.To && f.assigner != nil {
		f.reasons = f.assigner.Why(f.reasons, c.Slot, r.values, c.From, c.To)
	}
	return f.writer.Append(dst, c, f.reasons)
}

// Erase drops a user: they leave each segment, and a tombstone follows.
func (f *Folder) Erase(user, head []byte) (*Result, error) {
	if err := f.load(user, head); err != nil {
		return nil, userError(user, err)
	}
	f.result.At = max(f.Clock, 0)
	f.row.Clear()
	f.record.Clear()
	clear(f.next)
	for slot, from := range f.head.Segments {
		if from != 0 {
			f.addChange(slot, f.slots[slot], from, 0, changelog.Erased)
		}
	}
	f.recordChanges()
	if f.head.Version != 0 && !f.Provisional {
		f.addTombstone()
	}
	return &f.result, f.store()
}
