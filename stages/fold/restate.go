package fold

import (
	"maps"
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/changelog"
)

// Heard is what a stretch of the changes topic told consumers about one user.
type Heard struct {
	// Version is the highest there, and Segments are that record's.
	Version   int64
	Segments  map[string]assign.ID
	Tombstone bool
	// Overtaken says that a record with a lower version came after it, which compaction would keep.
	Overtaken bool
	// Stays holds the last move there in each segmentation that had one. Only Adopt reads it.
	Stays map[string]Stay
}

// Restate brings the changes topic back in line with a user's row. whole says that heard covers all
// the partition; otherwise an earlier record may outrank it. The Folder's Version must be above heard's.
// Its changes do not move the user, so they alter no segment's size.
func (f *Folder) Restate(user, head []byte, heard Heard, whole bool, cause changelog.Cause) (*Result, error) {
	if _, _, err := f.Read(user, head); err != nil {
		return nil, err
	}
	if f.result.At == aggregate.NoTime {
		f.result.At = 0
	}
	f.addDifferences(heard, cause)
	stored, gone := f.head.Version, f.gone()
	outranked := heard.Overtaken || !whole && (gone || heard.Version < stored)
	if !gone && len(f.result.Changes) == 0 && outranked && len(f.slots) > 0 {
		slot := max(0, slices.IndexFunc(f.next, func(id assign.ID) bool { return id != 0 }))
		f.addChange(slot, f.slots[slot], f.next[slot], f.next[slot], changelog.Resync)
	}
	f.head.Version = heard.Version
	f.recordChanges()
	if gone {
		f.head.Version = 0
		if outranked || !heard.Tombstone {
			f.addTombstone()
		}
	}
	if len(head) == 0 || f.head.Version == stored {
		return &f.result, f.row.Err()
	}
	return &f.result, f.store()
}

// addDifferences lists a change for each segmentation in which consumers have the user wrong.
func (f *Folder) addDifferences(heard Heard, cause changelog.Cause) {
	for slot, to := range f.next {
		if from := heard.Segments[f.slots[slot]]; from != to {
			f.addChange(slot, f.slots[slot], from, to, cause)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(heard.Segments)) {
		if !slices.Contains(f.slots, name) {
			f.addChange(-1, name, heard.Segments[name], 0, cause)
		}
	}
}

// Adopt makes the row say what consumers last heard, and publishes nothing. It is for a shard that has gone back in
// time, which can then announce only real differences once it has caught up. The changes that it lists have no
// versions, and serve to keep the segments' sizes right.
func (f *Folder) Adopt(user, head []byte, heard Heard) (*Result, error) {
	if err := f.load(user, head); err != nil {
		return nil, userError(user, err)
	}
	if heard.Tombstone {
		heard = Heard{}
	}
	f.stays = f.head.History(f.stays[:0])
	for slot, from := range f.head.Segments {
		to := heard.Segments[f.slots[slot]]
		f.next[slot] = to
		stay, moved := heard.Stays[f.slots[slot]]
		if moved || from != to {
			f.stays[slot] = stay
		}
		if from != to {
			move := changelog.Change{Segmentation: f.slots[slot], Slot: slot, From: from, To: to}
			f.result.Changes = append(f.result.Changes, move)
		}
	}
	f.keepStays()
	f.head.Version, f.head.scoredBy = heard.Version, 0
	clear(f.head.Pending)
	return &f.result, f.store()
}

// Clear drops a user's aggregates, and leaves their segments and version as they are.
func (f *Folder) Clear(user, head []byte) (*Result, error) {
	if err := f.load(user, head); err != nil {
		return nil, userError(user, err)
	}
	f.row.Clear()
	f.record.Clear()
	return &f.result, f.store()
}
