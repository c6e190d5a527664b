// Package fold is the core of a shard, with no I/O: rows and events go in, rows and changes
// come out. The shard worker drives it over Redis, and file mode over memory.
package fold

import (
	"fmt"
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

const microsPerSecond = 1_000_000

// Folder advances one user at a time. Each goroutine needs its own.
type Folder struct {
	// Clock is the pipeline's clock, or aggregate.NoTime.
	Clock int64
	// Version is the last version given to a change.
	Version int64
	// Timeline gathers the times of the events folded.
	Timeline Timeline
	// Erasures drops the events of forgotten users.
	Erasures *Erasures
	// Provisional is for a build that nobody reads yet. It assigns with no margin, so that segments
	// do not depend on timing, and gives changes no version, cause or reasons.
	Provisional bool

	plan     *aggregate.Plan
	slots    []string
	set      *assign.Set
	assigner *assign.Assigner
	labelled bool
	// These hold JSON that depends only on the set.
	destinations map[segment][]byte
	typicals     map[uint64][]byte

	row, earlier  *aggregate.Row
	before        Stored
	next, byModel []assign.ID
	nowhere       []assign.ID
	state, packed []byte
	example       []byte
	reasons       []assign.Reason
	result        Result
	text          userText
}

// Result is what became of a user. It is valid until the Folder's next call.
type Result struct {
	User []byte
	// Changed says that Row must be stored. Row is empty when the user is to be dropped.
	Changed bool
	Row     []byte
	// Example, unless empty, replaces the user's training example.
	Example []byte
	Changes []Change
	// Tombstone, unless 0, is the version of a tombstone to publish after the changes.
	Tombstone int64
	Segments  []assign.ID
	At        int64
	values    *feature.Values
}

// New returns a Folder with no models and no clock. Rows hold their segments in the order of slots.
func New(plan *aggregate.Plan, slots []string) *Folder {
	f := &Folder{
		Clock: aggregate.NoTime, plan: plan, slots: slots, row: plan.NewRow(), earlier: plan.NewRow(),
		next: make([]assign.ID, len(slots)), byModel: make([]assign.ID, len(slots)), nowhere: make([]assign.ID, len(slots)),
		destinations: map[segment][]byte{}, typicals: map[uint64][]byte{},
	}
	for _, s := range plan.Spec().Segmentations {
		f.labelled = f.labelled || s.Label != ""
	}
	return f
}

// Use swaps the models. With none, users keep the segments that they have.
func (f *Folder) Use(set *assign.Set) (err error) {
	if set == f.set {
		return nil
	}
	f.set, f.assigner = set, nil
	clear(f.destinations)
	clear(f.typicals)
	if set != nil {
		f.assigner, err = set.Bind(f.plan.Schema(), f.slots)
	}
	return err
}

func (f *Folder) load(user, row []byte) error {
	f.result, f.text.user = Result{User: user, Changes: f.result.Changes[:0], Segments: f.next}, f.text.user[:0]
	if err := f.before.Read(row, len(f.slots)); err != nil {
		return err
	}
	return f.row.Load(f.before.state)
}

// Apply folds events, which may be none, into the user's row, and assigns the user.
func (f *Folder) Apply(user, row []byte, events Events) (*Result, error) {
	if err := f.apply(user, row, events); err != nil {
		return nil, fmt.Errorf("user %q: %w", user, err)
	}
	return &f.result, nil
}

func (f *Folder) apply(user, row []byte, events Events) error {
	if err := f.load(user, row); err != nil {
		return err
	}
	active, err := f.foldEvents(user, events)
	if err != nil {
		return err
	}
	f.state = f.row.Append(f.state[:0], f.Clock)
	copy(f.next, f.before.Segments)
	if f.assigner != nil {
		if f.result.values, f.result.At, err = f.row.Derive(f.Clock); err != nil {
			return err
		}
		current := f.before.Segments
		if f.Provisional {
			current = f.nowhere
		}
		f.assigner.Assign(user, f.result.values, current, f.next)
	}
	if slices.Equal(f.next, f.before.Segments) {
		if events.at != 0 || len(f.state) != len(f.before.state) {
			f.store()
		}
		return nil
	}
	if err := f.explain(user, active); err != nil {
		return err
	}
	f.store()
	return nil
}

// foldEvents reports whether any event was the user's own activity.
func (f *Folder) foldEvents(user []byte, events Events) (active bool, err error) {
	if events.at == 0 {
		return false, nil
	}
	erased, labelled := f.Erasures.Cutoff(user), aggregate.NoTime
	if f.labelled {
		labelled = f.row.LabelTime()
		for e := range events.all {
			if f.plan.IsLabel(e) && e.Time() > erased {
				labelled = max(labelled, e.Time())
			}
		}
	}
	foldBetween := func(after, until int64) (folded bool) {
		for e := range events.all {
			if at := e.Time(); at > after && at <= until && err == nil {
				folded, err = true, f.row.Fold(e)
				if f.plan.IsActivity(e) {
					active = true
					f.Timeline.Observe(at)
				}
			}
		}
		return folded
	}
	// An example is the row without the events, among those at hand, that came after its label.
	if labelled != aggregate.NoTime && foldBetween(erased, labelled) {
		f.example = f.row.Append(append(f.example[:0], rowFormat), aggregate.NoTime)
		f.result.Example = f.example
	}
	foldBetween(max(erased, labelled), 1<<63-1)
	return active, err
}

// store packs the new row, or drops a user who has no state and no segment left.
func (f *Folder) store() {
	f.result.Changed = true
	after := Stored{Version: f.before.Version, Segments: f.next, scoredAt: f.result.At / microsPerSecond, state: f.state}
	if n := len(f.result.Changes); n > 0 && !f.Provisional {
		after.Version = f.result.Changes[n-1].Version
	}
	if len(f.state) > 0 || !slices.Equal(f.next, f.nowhere) {
		f.packed = after.Append(f.packed[:0])
		f.result.Row = f.packed
	} else if after.Version != 0 && !f.Provisional {
		f.result.Tombstone = f.nextVersion()
	}
}

func (f *Folder) nextVersion() int64 {
	f.Version++
	return f.Version
}

// Read returns a stored user's segments and features, valid until the Folder's next call.
func (f *Folder) Read(user, row []byte) (*Stored, *feature.Values, error) {
	err := f.load(user, row)
	if err == nil {
		f.result.values, f.result.At, err = f.row.Derive(f.Clock)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("user %q: %w", user, err)
	}
	return &f.before, f.result.values, nil
}

// ReadAt is the time at which the last Read evaluated its user.
func (f *Folder) ReadAt() int64 { return f.result.At }

// Why lists the features that put the user of the last Read in their segment. It is valid until the Folder's next call.
func (f *Folder) Why(slot int) []assign.Reason {
	if f.assigner == nil {
		return nil
	}
	f.assigner.Assign(f.result.User, f.result.values, f.before.Segments, f.next)
	f.reasons = f.assigner.Why(f.reasons[:0], slot, f.result.values, 0, f.before.Segments[slot])
	return f.reasons
}
