package panel

import (
	"encoding/binary"
	"math"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
	"shoal/stages/paged"
)

// pageBytes is the size at which a log's last page leaves the head to become a part. Parts are written once, and
// never read by the worker, so an event costs the same however long the log is.
const pageBytes = 256

// Log is a member's events in the order of their arrival, superseded versions included.
type Log struct {
	state logState
	// pages counts the parts, and tail holds the entries since the last of them.
	pages  uint32
	tail   []byte
	size   int64
	events uint64
	// lastDay is the day of the latest event.
	lastDay int32
	// Base is set for a user who had a row before they had a log. The first entry is then a copy of that row.
	Base *Base

	base    Base
	dropped uint32 // pages
	changed bool
}

// Base says from when a copy of a row can stand in for the events that made it.
type Base struct {
	// Last is the time of its latest activity, and Clock the pipeline's when it was copied. Either may be NoTime.
	Last, Clock int64
	// Owed, unless 0, is how many events made a carried row, the latest of them on the day OwedUntil.
	Owed      uint64
	OwedUntil int32
}

type logState byte

const (
	absent logState = iota
	open
	// closed is for a user who is not a member. They cannot become one, as their log would lack its start.
	closed
	// based stands in storage for a log that is open and has a Base.
	based
)

func (l *Log) reset() { *l = Log{tail: l.tail[:0], lastDay: math.MinInt32} }

// Absent reports whether the user has yet to be admitted or refused.
func (l *Log) Absent() bool { return l.state == absent }

// Open reports whether the log holds all of the user's past.
func (l *Log) Open() bool { return l.state == open }

// Close takes the user out of the panel.
func (l *Log) Close() { l.drop(closed) }

func (l *Log) drop(state logState) {
	if state != l.state {
		*l = Log{state: state, tail: l.tail[:0], lastDay: math.MinInt32, dropped: l.dropped + l.pages, changed: true}
	}
}

// Begin opens the log. For a user who already has aggregates, row is a self-contained copy of them.
func (r *Record) Begin(row []byte, base Base) {
	l := &r.Log
	l.state, l.changed = open, true
	if len(row) > 0 {
		l.base, l.Base = base, &l.base
		r.add(row, len(row), base.Last)
	}
}

// Add appends an event to an open log.
func (r *Record) Add(e aggregate.Event) {
	r.Log.events++
	r.add(e, r.panel.plan.Footprint(e), r.panel.plan.TakesEffectAt(e))
}

func (r *Record) add(entry []byte, footprint int, at int64) {
	l := &r.Log
	l.size += int64(footprint)
	if l.size > r.panel.largestLog {
		l.Close()
		return
	}
	l.tail = wire.AppendBytes(l.tail, entry)
	l.lastDay = max(l.lastDay, r.panel.plan.LocalDay(at))
	l.changed = true
}

func (l *Log) read(r *wire.Reader) {
	l.state = logState(r.Byte())
	if l.state == based {
		l.state, l.Base = open, &l.base
		l.base = Base{Last: r.Int(), Clock: r.Int(), Owed: r.Uint(), OwedUntil: int32(r.Int())}
	}
	if l.state != open {
		return
	}
	l.pages = uint32(r.Uint())
	l.size = r.Int()
	l.events = r.Uint()
	l.lastDay = int32(r.Int())
	l.tail = append(l.tail, r.Bytes()...)
	if int64(l.pages) > l.size {
		l.pages = 0
		r.Fail()
	}
}

func (l *Log) append(dst []byte, parts []paged.Part, mayHaveParts bool) ([]byte, []paged.Part) {
	for page := range l.dropped {
		parts = append(parts, paged.Part{Number: paged.NumberLimit + page})
	}
	if l.state != open {
		return append(dst, byte(l.state)), parts
	}
	pages, tail := l.pages, l.tail
	if mayHaveParts && len(tail) >= pageBytes {
		parts = append(parts, paged.Part{Number: paged.NumberLimit + pages, Data: tail})
		pages, tail = pages+1, nil
	}
	if l.Base == nil {
		dst = append(dst, byte(open))
	} else {
		dst = binary.AppendVarint(binary.AppendVarint(append(dst, byte(based)), l.base.Last), l.base.Clock)
		dst = binary.AppendVarint(binary.AppendUvarint(dst, l.base.Owed), int64(l.base.OwedUntil))
	}
	dst = binary.AppendUvarint(dst, uint64(pages))
	dst = binary.AppendVarint(dst, l.size)
	dst = binary.AppendUvarint(dst, l.events)
	dst = binary.AppendVarint(dst, int64(l.lastDay))
	return wire.AppendBytes(dst, tail), parts
}

// Parts appends the numbers of the log's parts.
func (l *Log) Parts(dst []uint32) []uint32 {
	for page := range l.pages {
		dst = append(dst, paged.NumberLimit+page)
	}
	return dst
}
