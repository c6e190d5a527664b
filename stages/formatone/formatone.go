// Package formatone converts the rows, training examples and events of format 1 to format 2. It is the only code
// that can read them. The plan must be that of the spec under which they were stored.
package formatone

import (
	"encoding/binary"
	"fmt"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
)

// The first byte of a row or an example.
const (
	Format    = 1
	newFormat = 2
)

// Converter is a workspace for one goroutine.
type Converter struct {
	plan   *aggregate.Plan
	shapes []aggregate.GroupShape
	row    *aggregate.Row
	values []aggregate.CellValue
	event  []byte
}

// New returns a Converter for what was stored under the plan.
func New(plan *aggregate.Plan) *Converter {
	return &Converter{plan: plan, shapes: plan.Shapes(), row: plan.NewRow()}
}

// Row appends a row as a head that holds its own parts.
//
// Both formats start with the version, the time of scoring and the segments. Format 2 follows them with four things
// that format 1 did not have: the models' number, the times of entry, the pending moves and the panel's bytes.
func (c *Converter) Row(dst, old []byte) ([]byte, error) {
	r := wire.NewReader(old)
	if format := r.Byte(); format != Format {
		return nil, fmt.Errorf("a row has format %d, not %d", format, Format)
	}
	r.Uint()
	r.Int()
	for range r.Count() {
		r.Uint()
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	dst = append(append(dst, newFormat), old[1:len(old)-r.Len()]...)
	return c.appendState(append(dst, 0, 0, 0, 0), r.Rest())
}

// Example appends a training example.
func (c *Converter) Example(dst, old []byte) ([]byte, error) {
	if len(old) == 0 || old[0] != Format {
		return nil, fmt.Errorf("an example does not have format %d", Format)
	}
	return c.appendState(append(dst, newFormat), old[1:])
}

// Event appends an event of a shard record.
//
// Format 1 ordered an id's versions by offset alone, and kept no partition or timestamp. They keep that order among
// themselves, and lose to any later record of a topic that has the same `updated`.
func (c *Converter) Event(dst, old []byte) (aggregate.Event, error) {
	return c.appendEvent(dst, old, 0)
}

// appendEvent gives a removal that has no time the fallback, from which it can expire.
func (c *Converter) appendEvent(dst, old []byte, fallback int64) (aggregate.Event, error) {
	const header = 1 + 8
	sources := c.plan.Spec().Sources
	if len(old) < header || int(old[0]) >= len(sources) {
		return nil, wire.ErrCorrupt
	}
	if sources[old[0]].ID == "" {
		return append(dst, old...), nil
	}
	r := wire.NewReader(old[header:])
	v := aggregate.VersionRecord{Time: int64(binary.LittleEndian.Uint64(old[1:])), ID: r.Bytes()}
	v.Position.Partition = aggregate.NoPartition
	if len(v.ID) > 0 {
		v.Updated = r.Int()
		v.Position.Offset = r.Int()
	}
	v.Removed = r.Byte() != 0
	v.Body = r.Rest()
	if v.Removed && v.Time == 0 {
		v.Time = fallback
	}
	return c.plan.VersionOf(dst, int(old[0]), v), r.Err()
}
