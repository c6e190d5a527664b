package fold

import (
	"maps"
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
)

// Cause says why a user changed segment.
type Cause string

// The causes. Only Activity and Time say that the user's behaviour changed.
const (
	First     Cause = "first"
	Activity  Cause = "activity"
	Time      Cause = "time"
	Model     Cause = "model"
	Promotion Cause = "promotion"
	Resync    Cause = "resync"
	Erased    Cause = "erased"
)

// Change is one user's move in one segmentation.
type Change struct {
	Segmentation string
	// Slot is -1 for a segmentation that this build does not have.
	Slot     int
	From, To assign.ID
	Version  int64
	Cause    Cause
}

func (f *Folder) addChange(slot int, segmentation string, from, to assign.ID, cause Cause) {
	change := Change{Segmentation: segmentation, Slot: slot, From: from, To: to, Cause: cause}
	if !f.Provisional {
		change.Version = f.nextVersion()
	}
	f.result.Changes = append(f.result.Changes, change)
}

// explain lists the user's moves. A move is the model's doing if today's model makes it
// even for the user as they were when last stored.
func (f *Folder) explain(user []byte, active bool) error {
	compared := false
	for slot, to := range f.next {
		from, cause := f.before.Segments[slot], First
		if from == to {
			continue
		}
		if from != 0 && !f.Provisional {
			if !compared {
				compared = true
				if err := f.assignAsBefore(user); err != nil {
					return err
				}
			}
			switch {
			case f.byModel[slot] == to:
				cause = Model
			case active:
				cause = Activity
			default:
				cause = Time
			}
		}
		f.addChange(slot, f.slots[slot], from, to, cause)
	}
	return nil
}

func (f *Folder) assignAsBefore(user []byte) error {
	if err := f.earlier.Load(f.before.state); err != nil {
		return err
	}
	values, _, err := f.earlier.Derive(f.before.scoredAt * microsPerSecond)
	if err == nil {
		f.assigner.Reconsider(user, values, f.before.Segments, f.next, f.byModel)
	}
	return err
}

// Erase drops a user: they leave each segment, and a tombstone follows.
func (f *Folder) Erase(user, row []byte) (*Result, error) {
	if err := f.load(user, row); err != nil {
		return nil, err
	}
	f.result.At, f.state = max(f.Clock, 0), f.state[:0]
	clear(f.next)
	for slot, from := range f.before.Segments {
		if from != 0 {
			f.addChange(slot, f.slots[slot], from, 0, Erased)
		}
	}
	f.store()
	return &f.result, nil
}

// Heard is what a stretch of the changes topic told consumers about one user.
type Heard struct {
	// Version is the highest there, and Segments are that record's.
	Version   int64
	Segments  map[string]assign.ID
	Tombstone bool
	// Overtaken says that a record with a lower version came after it, which compaction would keep.
	Overtaken bool
}

// Restate brings the changes topic back in line with a user's row. whole says that heard covers all
// the partition; otherwise an earlier record may outrank it. The Folder's Version must be above heard's.
// Its changes do not move the user, so they alter no segment's size.
func (f *Folder) Restate(user, row []byte, heard Heard, whole bool, cause Cause) (*Result, error) {
	if _, _, err := f.Read(user, row); err != nil {
		return nil, err
	}
	copy(f.next, f.before.Segments)
	f.state = append(f.state[:0], f.before.state...)
	if f.result.At == aggregate.NoTime {
		f.result.At = 0
	}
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
	outranked := heard.Overtaken || !whole && (len(row) == 0 || heard.Version < f.before.Version)
	if len(row) == 0 {
		if outranked || !heard.Tombstone {
			f.result.Tombstone = f.nextVersion()
		}
		return &f.result, nil
	}
	if len(f.result.Changes) == 0 && outranked && len(f.slots) > 0 {
		slot := max(0, slices.IndexFunc(f.next, func(id assign.ID) bool { return id != 0 }))
		f.addChange(slot, f.slots[slot], f.next[slot], f.next[slot], Resync)
	}
	if len(f.result.Changes) > 0 || f.before.Version != heard.Version {
		f.before.Version = heard.Version
		f.store()
	}
	return &f.result, nil
}
