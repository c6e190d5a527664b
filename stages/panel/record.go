package panel

import (
	"encoding/binary"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
	"shoal/stages/paged"
	"shoal/stages/predict"
)

// Record is the workspace for one user's share of the panel. A goroutine reuses one for every user. It is stored as:
//
//	the log's state and, if it is open, its header and its last page
//	for each outcome that the user has had, its key and its days
type Record struct {
	Log Log
	// Histories are in the order of the plan's outcomes.
	Histories []predict.History

	// panel is nil if the plan needs none. A Record then only serves to clear away what an earlier spec left.
	panel   *Panel
	changed bool
}

// NewRecord returns an empty workspace. p may be nil.
func NewRecord(p *Panel) *Record {
	r := &Record{panel: p}
	if p != nil {
		r.Histories = make([]predict.History, len(p.memory))
	}
	return r
}

// Load replaces the record's contents. It leaves out any outcome that is no longer predicted.
func (r *Record) Load(stored []byte) error {
	r.changed = false
	r.Log.reset()
	for i := range r.Histories {
		r.Histories[i] = r.Histories[i][:0]
	}
	if len(stored) == 0 {
		return nil
	}
	reader := wire.NewReader(stored)
	r.Log.read(&reader)
	for reader.Len() > len(aggregate.OutcomeKey{}) {
		r.readHistory(&reader)
	}
	return reader.Err()
}

func (r *Record) readHistory(reader *wire.Reader) {
	key := aggregate.OutcomeKey(reader.Take(len(aggregate.OutcomeKey{})))
	var history *predict.History
	for i := range r.Histories {
		if r.panel.plan.Outcomes()[i].Key == key {
			history = &r.Histories[i]
		}
	}
	if history == nil {
		history, r.changed = new(predict.History), true
	}
	day := int32(0)
	for range reader.Count() {
		day += int32(reader.Int())
		*history = append(*history, predict.Day{Number: day, Units: aggregate.ReadUnits(reader)})
	}
}

// Count adds an event to the outcomes, or with a sign of -1 takes it back.
func (r *Record) Count(e aggregate.Event, sign int) {
	plan := r.panel.plan
	shares, _ := plan.Shares(e)
	for i := range r.Histories {
		units, _ := shares.Of(plan.Outcomes()[i].Key)
		if units != 0 {
			r.Histories[i] = r.Histories[i].Add(plan.LocalDay(e.Time()), int64(sign)*units)
			r.changed = true
		}
	}
}

// Expire drops the days that can no longer matter at the horizon. It drops the log too, once the user has no
// aggregates and has been quiet for so long that no example can need it.
func (r *Record) Expire(horizon int64, row *aggregate.Row) {
	if horizon == aggregate.NoTime {
		return
	}
	today := r.panel.plan.LocalDay(horizon)
	for i, h := range r.Histories {
		for len(h) > 0 && h[0].Number < today-r.panel.memory[i] {
			h, r.changed = h[1:], true
		}
		if len(h) < len(r.Histories[i]) {
			r.Histories[i] = append(r.Histories[i][:0], h...)
		}
	}
	needed := r.Log.state == open && r.Log.lastDay >= today-r.panel.retention
	if r.Log.state != absent && !needed && row.Empty() {
		r.Log.drop(absent)
	}
}

// Clear empties the record. Append then lists its pages as deleted.
func (r *Record) Clear() {
	r.Log.drop(absent)
	for i := range r.Histories {
		r.changed = r.changed || len(r.Histories[i]) > 0
		r.Histories[i] = r.Histories[i][:0]
	}
}

// Changed reports whether the record differs from what was loaded.
func (r *Record) Changed() bool { return r.changed || r.Log.changed }

// Append stores the record, and appends the parts to store or delete with it. An empty record takes no bytes.
// Unless the row may have parts, the log stays in one piece.
func (r *Record) Append(dst []byte, parts []paged.Part, mayHaveParts bool) ([]byte, []paged.Part) {
	start := len(dst)
	dst, parts = r.Log.append(dst, parts, mayHaveParts)
	for i, h := range r.Histories {
		if len(h) == 0 {
			continue
		}
		dst = append(dst, r.panel.plan.Outcomes()[i].Key[:]...)
		dst = binary.AppendUvarint(dst, uint64(len(h)))
		previous := int32(0)
		for _, d := range h {
			dst = aggregate.AppendUnits(binary.AppendVarint(dst, int64(d.Number-previous)), d.Units)
			previous = d.Number
		}
	}
	if r.Log.state == absent && len(dst) == start+1 {
		dst = dst[:start]
	}
	return dst, parts
}
