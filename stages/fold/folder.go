// Package fold is the core of a shard, with no I/O: rows and events go in, rows and changes
// come out. The shard worker drives it over Redis, and file mode over memory.
package fold

import (
	"fmt"
	"math"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/changelog"
	"shoal/stages/feature"
	"shoal/stages/panel"
	"shoal/stages/predict"
)

const microsPerSecond = 1_000_000

// Folder advances one user at a time. Each goroutine needs its own.
type Folder struct {
	// Shard holds the parts of the users to come. Without one, a row's head holds its parts too.
	Shard *Shard
	// Clock is the pipeline's clock, or aggregate.NoTime.
	Clock int64
	// Horizon, if it is before Clock, is how far the clock may yet go back. Rows keep what they would need then.
	Horizon int64
	// ReadUntil is a time before which every record that was sent has been folded. Only their ids may expire.
	ReadUntil int64
	// Version is the last version given to a change.
	Version int64
	// Timeline gathers the times of the events folded.
	Timeline Timeline
	// Erasures drops the events of forgotten users.
	Erasures *Erasures
	// Provisional is for a build that nobody reads yet. It assigns with no margin, so that segments
	// do not depend on timing, and gives changes no version, cause or reasons.
	Provisional bool
	// InOrder is for a caller who has all the events up to the clock at hand, and has counted the Timeline's Volume.
	// No label is then late.
	InOrder bool

	plan     *aggregate.Plan
	slots    []string
	carried  carriedSlots
	set      *assign.Set
	assigner *assign.Assigner
	labelled bool

	// row and head are the current user's. Of head, only Segments stay as they were stored until the end.
	row            *aggregate.Row
	head           Stored
	next, byModel  []assign.ID
	nowhere, bound []assign.ID
	waited         []assign.Pending
	result         Result

	// panel is nil unless the plan has labels or predictions. record is the current user's share of it.
	panel                 *panel.Panel
	record, earlierRecord *panel.Record
	past                  *panel.Past
	scorers               []*predict.Scorer // by prediction
	extra                 []byte

	// earlier is for a second look at a row.
	earlier             *aggregate.Row
	peeked              Stored
	stays               []Stay
	packed, packedStays []byte
	example             []byte
	reasons             []assign.Reason
	writer              *changelog.Writer
}

// Result is what became of a user. It is valid until the Folder's next call.
type Result struct {
	User []byte
	// Changed says that Row, which is the head, and Parts must be stored together. Row is empty when the user is to be
	// dropped.
	Changed bool
	Row     []byte
	Parts   []Part
	// Example, unless empty, replaces the user's training example.
	Example []byte
	Changes []changelog.Change
	// Tombstone, unless 0, is the version of a tombstone to publish after the changes.
	Tombstone int64
	Segments  []assign.ID
	At        int64
	values    *feature.Values
	begun     bool // the writer knows whose changes these are
}

// New returns a Folder with no models and no clock. Rows hold their segments in the order of slots.
func New(plan *aggregate.Plan, slots []string) *Folder {
	f := &Folder{
		Clock:     aggregate.NoTime,
		Horizon:   math.MaxInt64,
		ReadUntil: math.MaxInt64,
		plan:      plan,
		slots:     slots,
		row:       plan.NewRow(),
		earlier:   plan.NewRow(),
		next:      make([]assign.ID, len(slots)),
		byModel:   make([]assign.ID, len(slots)),
		bound:     make([]assign.ID, len(slots)),
		nowhere:   make([]assign.ID, len(slots)),
		writer:    changelog.NewWriter(slots, nil),
	}
	for _, s := range plan.Spec().Segmentations {
		f.labelled = f.labelled || s.Label != ""
	}
	f.usePanel()
	return f
}

// Use swaps the models. With none, users keep the segments that they have.
func (f *Folder) Use(set *assign.Set) error {
	if set == f.set {
		return nil
	}
	var assigner *assign.Assigner
	var demand aggregate.Demand
	if set != nil {
		var err error
		assigner, err = set.Bind(f.plan.Schema(), f.slots)
		if err != nil {
			return err
		}
		demand.Projections = assigner.Projections()
		demand.Reads = assigner.Reads
	}
	if err := f.UsePredictions(set.Predictors()); err != nil {
		return err
	}
	f.set, f.assigner = set, assigner
	f.row.Use(demand)
	f.earlier.Use(demand)
	f.writer = changelog.NewWriter(f.slots, set)
	return nil
}

func (f *Folder) load(user, head []byte) error {
	f.result = Result{User: user, Changes: f.result.Changes[:0], Parts: f.result.Parts[:0], Segments: f.next}
	if err := f.head.Read(head, len(f.slots)); err != nil {
		return err
	}
	if err := f.record.Load(f.head.Extra); err != nil {
		return err
	}
	copy(f.next, f.head.Segments)
	return f.row.Open(f.Shard, user, f.head.state)
}

func userError(user []byte, err error) error { return fmt.Errorf("user %q: %w", user, err) }

// Read returns a stored user's head and features, valid until the Folder's next call.
func (f *Folder) Read(user, head []byte) (*Stored, *feature.Values, error) {
	err := f.load(user, head)
	if err == nil {
		f.result.values, f.result.At, err = f.row.Derive(f.Clock)
	}
	if err != nil {
		return nil, nil, userError(user, err)
	}
	return &f.head, f.result.values, nil
}

// ReadMember is Read for a row that comes with its own Shard, which the Folder then keeps.
func (f *Folder) ReadMember(m Member) (*Stored, *feature.Values, error) {
	f.Shard = m.Shard
	return f.Read(m.User, m.Row)
}

// OnlyInPanel reports whether the user of the last Read has gone, and has a row only for the sake of the panel.
func (f *Folder) OnlyInPanel() bool { return len(f.head.Extra) > 0 && f.gone() }

// ReadAt is the time at which the last Read evaluated its user.
func (f *Folder) ReadAt() int64 { return f.result.At }

// Probabilities returns a classifier's classes, and their probabilities for the user of the last Read.
// Both are nil for any other segmentation. They are valid until the Folder's next call.
func (f *Folder) Probabilities(slot int) (classes []string, probabilities []float64) {
	model := f.set.Model(f.slots[slot])
	if f.assigner == nil || model == nil || model.Method != spec.MethodClassifier {
		return nil, nil
	}
	f.assigner.Assign(f.result.User, f.result.values, f.head.Segments, f.byModel)
	return f.assigner.Probabilities(slot)
}

// Why lists the features that put the user of the last Read in their segment.
// It is valid until the Folder's next call.
func (f *Folder) Why(slot int) []assign.Reason {
	if f.assigner == nil {
		return nil
	}
	f.assigner.Hold(f.result.User, f.result.values, f.head.Segments)
	f.reasons = f.assigner.Why(f.reasons[:0], slot, f.result.values, 0, f.head.Segments[slot])
	return f.reasons
}
