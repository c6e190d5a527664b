package decode

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"

	"shoal/internal/scalar"
)

const (
	// unavailableValue stands for a large value that an update did not change, and so did not log.
	unavailableValue = "__debezium_unavailable_value"
	// deletedKey marks a delete once a connector has unwrapped its change events.
	deletedKey = "__deleted"

	wholeRowAdvice = "a delete must carry the whole old row (in PostgreSQL, REPLICA IDENTITY FULL)"
)

// envelope locates the parts of a Debezium change event. The row after the change fills the paths' own cells.
type envelope struct {
	op int
	// before moves the row before the change into those cells.
	before        []cellCopy
	beforeEntries *entryList
}

// inEnvelope reports whether a path leads into the change event itself, and not into its row.
func (s *Source) inEnvelope(path string) bool {
	if s.described.Envelope == "" {
		return false
	}
	isTime := slices.Contains([]string{"ts_ms", "ts_us", "ts_ns"}, path)
	return isTime || strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "source.") || IsMetadata(path)
}

// rowPath returns a path as it is within the source's row.
func (s *Source) rowPath(path string) string { return withinRow(s.described.Envelope, path) }

func withinRow(envelope, path string) string {
	if envelope == "" {
		return path
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, "payload."), "after.")
}

func (s *Source) growEnvelope() {
	t, e := s.tree, &envelope{}
	s.row = t.descend(s.root, "after")
	before := t.descend(s.root, "before")
	for input, path := range s.paths {
		if s.inEnvelope(path) {
			t.graftPath(s.root, path, s.target(input, input))
			continue
		}
		e.before = append(e.before, cellCopy{from: t.newCell(), to: input})
		s.graftInRow(s.row, input, input)
		s.graftInRow(before, input, e.before[len(e.before)-1].from)
	}
	e.beforeEntries = s.growEntries(before)
	op := t.descend(s.root, "op")
	if !op.isInput() {
		op.input = t.newCell()
	}
	e.op = op.input
	s.envelope = e
}

func (d *Decoder) addChange(latest int64) error {
	op := d.cells.spell(d.cells.at[d.source.envelope.op])
	switch scalar.View(op) {
	case "c", "r":
		return d.addRow(d.source.entries, false, latest)
	case "u":
		return d.addUpdate(latest)
	case "d":
		d.useRowBefore()
		return d.addDelete(d.source.envelope.beforeEntries, latest)
	case "t":
		return rejectf(BadValue, "the table was truncated, which names no rows to remove; rebuild with `shoal replay`")
	case "":
		return rejectf(Malformed, "the record has no `op`, so it is not a Debezium change event; "+
			"remove `envelope` if the connector unwraps them")
	default:
		return rejectf(BadValue, "op is %s, not one of c, r, u, d", quote(op))
	}
}

// addUnwrappedChange reads a row that has Debezium's mark of whether it was deleted.
func (d *Decoder) addUnwrappedChange(latest int64) error {
	s := d.source
	switch deleted, _ := scalar.Bool(d.cells.spell(d.cells.at[s.deletedMarker])); {
	case !deleted:
		return d.addRow(s.entries, false, latest)
	case !s.removes():
		return rejectf(BadValue, "%s is true; give the source an `id`, so that a delete can find its event", deletedKey)
	}
	return d.addDelete(s.entries, latest)
}

func (d *Decoder) useRowBefore() {
	for _, moved := range d.source.envelope.before {
		d.cells.at[moved.to] = d.cells.at[moved.from]
	}
}

func (d *Decoder) addDelete(entries *entryList, latest int64) error {
	if d.isZeroFilled() {
		return d.source.user.rejectf(NoUser, "is zero, like the rest of the deleted row; %s", wholeRowAdvice)
	}
	err := d.addRow(entries, true, latest)
	if reject, ok := errors.AsType[*Reject](err); ok && (reject.Cause == NoUser || reject.Cause == MissingField) {
		reject.Detail += "; " + wholeRowAdvice
	}
	return err
}

// isZeroFilled spots the old row of a table that logs only its key. Its other columns are then null or zero.
func (d *Decoder) isZeroFilled() bool {
	s := d.source
	if s.user.input == noInput || s.user == s.id || d.cells.at[s.user.input].isEmpty() {
		return false
	}
	for _, f := range s.fields {
		isRowValue := f.input != noInput && f != s.id && !s.inEnvelope(f.described.From) && !IsMetadata(f.described.From)
		if isRowValue && !d.isZero(d.cells.at[f.input]) {
			return false
		}
	}
	return true
}

func (d *Decoder) isZero(c cell) bool {
	if c.kind == absent || c.kind >= integerCell {
		return c.kind == absent || c.bits == 0
	}
	text := bytes.TrimPrefix(c.text, []byte("1970-01-01"))
	return len(bytes.Trim(text, "0-.:TZ\x00")) == 0 || scalar.View(text) == "AA=="
}

// addUpdate adds the new row and, if the old one had another user or id, its removal.
func (d *Decoder) addUpdate(latest int64) error {
	e, at := d.source.envelope, d.cells.at
	for _, moved := range e.before {
		after := at[moved.to]
		if after.kind != absent && scalar.View(after.text) == unavailableValue && !at[moved.from].isEmpty() {
			at[moved.to] = at[moved.from]
		}
	}
	if err := d.addRow(d.source.entries, false, latest); err != nil && !errors.Is(err, ErrFiltered) {
		return err
	}
	current := len(d.records)
	d.useRowBefore()
	// An update need not carry its old row. Then there is nothing more to learn from it.
	if d.isZeroFilled() || d.addRow(e.beforeEntries, true, latest) != nil {
		d.records = d.records[:current]
	}
	d.dropReplaced(current)
	return nil
}

// dropReplaced drops those removals, after the first current records, whose events one of these replaces.
func (d *Decoder) dropReplaced(current int) {
	kept := current
	for i := current; i < len(d.records); i++ {
		old := &d.records[i]
		id, _ := SplitEntryID(old.ID)
		replaces := func(r Record) bool { return bytes.Equal(r.ID, id) && bytes.Equal(r.User, old.User) }
		if slices.ContainsFunc(d.records[:current], replaces) {
			continue
		}
		if current > 0 {
			old.Updated = max(old.Updated, d.records[0].Updated)
		}
		d.records[kept], d.records[i] = d.records[i], d.records[kept]
		kept++
	}
	d.records = d.records[:kept]
}

func (f *field) rejectUnavailable() error {
	return f.rejectf(BadValue, "is Debezium's stand-in for a large value that the update left out; "+
		"have the table log whole rows (in PostgreSQL, REPLICA IDENTITY FULL)")
}

// undeclaredTime reads a count that no schema explains. A small one is days, as Kafka Connect writes a date.
// A larger one has its unit guessed from its size, which fails for the early 1970s and for the far future.
func undeclaredTime(f *field, c cell) (cell, error) {
	const (
		mostDays   = 3e6
		year2200   = 7258118400 * scalar.Second
		lastMillis = 253402300799999 // the end of 9999, which stands for "no end" in many tables
	)
	count, ok := c.number(0)
	switch {
	case !ok || c.kind != numeralCell && c.kind != integerCell:
		return c, nil
	case math.Abs(count) < mostDays:
		return timeUnit{wallCell, scalar.Day}.cell(int64(count)), nil
	case count <= lastMillis && count > lastMillis-scalar.Day/1000:
		return timeUnit{instantCell, 1000}.cell(int64(count)), nil
	}
	if guess, _ := scalar.Epoch(int64(count)); guess > year2200 || guess < earliest {
		return c, f.rejectf(BadTime, "is %.0f, whose unit is not clear; state its `layout`, such as milliseconds, "+
			"or have the connector send its schemas", count)
	}
	return c, nil
}
