package aggregate

import "math"

// This file lets a migration fill a row from buckets that were stored in some other way.

// GroupShape describes the buckets that some features share. Groups and cells come in the order in which the spec's
// features first need them.
type GroupShape struct {
	Keyed, Windowed bool
	Cells           []CellShape
}

// CellShape says which fields of a CellValue a cell has. It is 0 for the state of a Summary.
type CellShape uint8

// The fields. A sum is in ten-thousandths.
const (
	HasCount CellShape = 1 << iota
	HasSum
	HasTime
	HasNumber
	HasText
)

var shapes = map[cellKind]CellShape{
	counting: HasCount, seen: HasCount, summing: HasSum,
	least: HasNumber, greatest: HasNumber, earliest: HasTime, latest: HasTime,
	firstNumber: HasTime | HasNumber, lastNumber: HasTime | HasNumber,
	firstText: HasTime | HasText, lastText: HasTime | HasText,
	decaying: HasTime | HasNumber, decayingCount: HasTime | HasNumber,
}

// CellValue is what a cell holds. Number is also its count or its sum.
type CellValue struct {
	Filled bool
	Time   int64
	Number float64
	Text   string
}

// Shapes describes the plan's groups.
func (p *Plan) Shapes() []GroupShape {
	all := make([]GroupShape, len(p.groups))
	for i, g := range p.groups {
		all[i] = GroupShape{Keyed: g.keyed(), Windowed: g.unit != allTime}
		for _, c := range g.featureCells() {
			all[i].Cells = append(all[i].Cells, shapes[c.kind])
		}
	}
	return all
}

// RestoreLast sets the time of the latest activity that has no id. It comes before any other change to a new row.
func (r *Row) RestoreLast(at int64) {
	r.edit(at)
	r.last = at
}

// RestoreBucket gives the row a bucket that it lacks, of events that have no id.
func (r *Row) RestoreBucket(group int, key string, period int32, values []CellValue) {
	g := r.plan.groups[group]
	r.edit(0)
	open := r.addBucket(g, key, int64(period)<<g.shift)
	for i, c := range g.featureCells() {
		value, slots := values[i], open.slots
		switch {
		case !value.Filled:
		case c.kind == counting || c.kind == seen:
			slots[c.at] = value.Number
		case c.kind == summing && math.Abs(value.Number) <= math.MaxFloat64:
			r.work.widen(&slots[c.at]).Add(value.Number)
		case c.kind == summing: // it had overflowed, and stays missing
			r.work.widen(&slots[c.at]).AddTimes(math.MaxFloat64, 2*scale)
		case c.kind == decaying || c.kind == decayingCount:
			c.addDecaying(slots, float64(value.Time), value.Number)
		case c.kind == least || c.kind == greatest:
			r.work.offer(c, slots, extreme{rank: value.Number}, 1)
		default:
			r.work.offer(c, slots, extreme{float64(value.Time), value.Number, r.work.keepText(value.Text)}, 1)
		}
	}
}

// addBucket opens a bucket for editing, and adds it if it is new.
func (r *Row) addBucket(g *group, key string, order int64) *openBucket {
	s := &r.groups[g.index].series
	if g.keyed() {
		s = r.entry(g, key, true)
	}
	open := r.unpack(g, s.find(order, true))
	open.edited = true
	return open
}

// VersionOf makes the event for one version of an id, from the body of a packed event.
func (p *Plan) VersionOf(dst []byte, source int, record VersionRecord) Event {
	v := version{
		id: record.ID, updated: record.Updated, time: record.Time, removed: record.Removed,
		Position: record.Position, body: record.Body,
	}
	return v.appendEvent(dst, p.sources[source])
}

// VersionRecord is an event of a source with `id`, taken apart.
type VersionRecord struct {
	ID, Body      []byte
	Time, Updated int64
	Removed       bool
	Position      Position
}
