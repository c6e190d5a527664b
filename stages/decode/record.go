package decode

import (
	"math"
	"time"

	"shoal/internal/scalar"
	"shoal/stages/formula"
)

// earliest is the start of 1900. An event before it is some language's zero time.
const earliest = -2208988800 * scalar.Second

// Record is one decoded event.
type Record struct {
	User []byte
	// Time is 0 for a profile that has none.
	Time int64
	// ID is empty unless the source has `id` and the record holds it.
	ID []byte
	// Updated is 0 unless the source has `updated` and the record holds it.
	Updated int64
	// Removed marks a delete, or a version or a profile that fails `where`.
	// Only the fields above are then set, and Time may be 0.
	Removed bool
	Env     formula.Env
}

// events turns the cells into the record's events.
func (d *Decoder) events(latest int64) ([]Record, error) {
	d.records = d.spare[:0]
	var err error
	switch s := d.source; {
	case s.envelope != nil && d.cells.origin != fromTable:
		err = d.addChange(latest)
	case s.deletedMarker != noInput && d.cells.at[s.deletedMarker].kind != absent:
		err = d.addUnwrappedChange(latest)
	case s.entries == nil:
		err = d.addEvent(false, latest)
	default:
		err = d.addEntries(s.entries, false, latest)
	}
	switch {
	case err != nil:
		return nil, err
	case len(d.records) == 0:
		return nil, ErrFiltered
	}
	return d.records, nil
}

// addRow adds the event in the cells or, if entries is not nil, one for each entry.
func (d *Decoder) addRow(entries *entryList, deleted bool, latest int64) error {
	if entries == nil {
		return d.addEvent(deleted, latest)
	}
	return d.addEntries(entries, deleted, latest)
}

// nextRecord readies the memory of the record to come, which fill then writes to.
func (d *Decoder) nextRecord() *Record {
	n := len(d.records)
	if n == len(d.spare) {
		d.spare = append(d.spare, Record{Env: formula.Env{Values: make([]formula.Value, len(d.source.fields))}})
	}
	r := &d.spare[n]
	r.Env.Reset()
	d.env = &r.Env
	return r
}

func (d *Decoder) addEvent(deleted bool, latest int64) error {
	n, r := len(d.records), d.nextRecord()
	var err error
	if deleted {
		err = d.readRemoval(r, latest)
	} else {
		err = d.readEvent(r, latest)
	}
	if err == nil {
		n++
	}
	d.records = d.spare[:n]
	return err
}

// readEvent reads the fields of `where` first, so that a source need not be able to read
// the other kinds of record on its topic.
func (d *Decoder) readEvent(r *Record, latest int64) error {
	s := d.source
	if s.where != nil {
		if err := d.fill(s.filter); err != nil {
			return err
		}
		if !s.where.Bool(&r.Env) {
			if !s.removes() {
				return ErrFiltered
			}
			return d.readRemoval(r, latest)
		}
	}
	if err := d.fill(s.rest); err != nil {
		return err
	}
	if err := d.identify(r); err != nil {
		return err
	}
	at := r.Env.Values[s.time.slot].Number
	if at >= earliest && at <= float64(latest) {
		r.Time, r.Removed = int64(at), false
		return nil
	}
	if s.isProfile && math.IsNaN(at) {
		r.Time, r.Removed = 0, false
		return nil
	}
	return s.time.rejectTime(at)
}

// readRemoval needs only to say which event is gone: a cancellation often holds little else.
func (d *Decoder) readRemoval(r *Record, latest int64) error {
	s := d.source
	if s.id != nil && s.id.optional && d.fill(s.idOnly) == nil && len(r.Env.Values[s.id.slot].Text) == 0 {
		return ErrFiltered
	}
	if err := d.fill(s.identity); err != nil {
		return err
	}
	if err := d.identify(r); err != nil {
		return err
	}
	r.Time, r.Removed = 0, true
	if d.fill(s.timeOnly) == nil {
		if at := r.Env.Values[s.time.slot].Number; at >= earliest && at <= float64(latest) {
			r.Time = int64(at)
		}
	}
	return nil
}

func (d *Decoder) identify(r *Record) error {
	s, values := d.source, r.Env.Values
	r.User = values[s.user.slot].Text
	switch {
	case len(r.User) == 0 && s.user.optional:
		return ErrFiltered
	case len(r.User) == 0:
		return s.user.rejectMissing()
	}
	if s.id != nil {
		r.ID = values[s.id.slot].Text
		if len(r.ID) == 0 && !s.id.optional {
			return s.id.rejectMissing()
		}
	}
	if s.updated != nil {
		r.Updated = 0
		if n := values[s.updated.slot].Number; math.Abs(n) < math.MaxInt64 {
			r.Updated = int64(n)
		}
	}
	return nil
}

func (f *field) rejectTime(at float64) error {
	if math.IsNaN(at) {
		return f.rejectMissing()
	}
	written := time.UnixMicro(int64(at)).UTC().Format(time.RFC3339)
	if at < earliest {
		return f.rejectf(BadTime, "is %s, before 1900", written)
	}
	return f.rejectf(FutureTime, "is %s, over a day in the future", written)
}
