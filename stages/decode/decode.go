// Package decode turns a source's records into typed values.
//
// A source's paths are compiled into a tree (tree.go). A format only walks a record along that tree, and puts what
// it finds into cells (format.go). Everything after that is shared, so all formats mean the same: lists (lists.go),
// change events (debezium.go), types (convert.go), and the user, the time and `where` (record.go).
package decode

import (
	"errors"

	"shoal/stages/formula"
)

// Limits on a record. Past one, the record is rejected as TooLarge.
const (
	MaxRecordBytes = 1 << 20
	MaxDepth       = 100
	MaxIDBytes     = 256
	MaxTextBytes   = 8 << 10
	// MaxEntries bounds the list that `each` names, and MaxListValues all that the paths take from lists.
	MaxEntries    = 5000
	MaxListValues = 200_000
)

// Message is a Kafka record.
type Message struct {
	Key, Value []byte
	// Timestamp is in microseconds, and is 0 if the record has none.
	Timestamp int64
	// Header returns a header's value, or nil if there is none. It may itself be nil.
	Header func(name string) []byte
}

func (m *Message) header(name string) []byte {
	if m.Header == nil {
		return nil
	}
	return m.Header(name)
}

// Decoder decodes one source's records. It is for one goroutine.
//
// Its methods return all of a record's events or none. There are several for a source with `each`, and for an update
// that takes a row from one user to another. They are valid until the next call, and while the input is unchanged.
// An event time after latest is rejected.
type Decoder struct {
	source   *Source
	cells    *cells
	notation Notation
	decimal  byte // the notation's first mark
	schemas  *schemaFinder
	// lookups replace the fields' own tables, by slot.
	lookups []func(key []byte) []byte

	value scanner
	key   *keyScanner
	table *table
	// connect holds the types in the last schema that came with a JSON record.
	connect connectTypes

	records []Record
	spare   []Record     // the records' memory, kept from call to call
	env     *formula.Env // of the record being filled
	entries entryCursor
}

// NewDecoder returns a decoder for one goroutine.
func (s *Source) NewDecoder() *Decoder {
	d := &Decoder{source: s, cells: newCells(s.tree), schemas: &schemaFinder{}}
	d.SetNotation(s.Notation())
	d.value = s.format.newScanner(d.cells, d.schemas)
	d.key = newKeyScanner(s.metadata.key, d.cells, d.schemas)
	return d
}

// Source returns what the decoder was made from.
func (d *Decoder) Source() *Source { return d.source }

// UseRegistry tells the decoder where to find schemas. r may be nil.
func (d *Decoder) UseRegistry(r Registry) { d.schemas.registry = r }

// Decode decodes a Kafka record in the source's format.
func (d *Decoder) Decode(m *Message, latest int64) ([]Record, error) {
	err := d.begin(m.Value)
	if err == nil {
		err = d.value.scan(m.Value, m.header(SchemaHeader))
	}
	if err == nil && d.isUnsettled() {
		err = d.settle()
	}
	if err != nil {
		if errors.Is(err, errTombstone) {
			return d.tombstone(m, latest)
		}
		return nil, err
	}
	if d.source.metadata.isRead {
		if err := d.readMetadata(m); err != nil {
			return nil, err
		}
	}
	return d.events(latest)
}

// Message decodes a value that comes with no key, headers or timestamp, and returns its first event.
func (d *Decoder) Message(value []byte, latest int64) (*Record, error) {
	records, err := d.Decode(&Message{Value: value}, latest)
	if err != nil {
		return nil, err
	}
	return &records[0], nil
}

// JSON decodes a JSON object of a file, whatever the source's format.
func (d *Decoder) JSON(value []byte, latest int64) ([]Record, error) {
	err := d.begin(value)
	if err == nil {
		err = d.cells.json.record(value, d.source.root)
	}
	if err == nil && d.isUnsettled() {
		err = d.settle()
	}
	if err != nil {
		return nil, err
	}
	return d.events(latest)
}

func (d *Decoder) begin(value []byte) error {
	d.cells.reset()
	switch {
	case len(value) == 0:
		return errTombstone
	case len(value) > MaxRecordBytes:
		return Oversized()
	}
	return nil
}

func (d *Decoder) isUnsettled() bool {
	c := d.cells
	return c.fault != nil || c.copies != nil || c.json.visited(d.source.wrapper.payloadNode)
}

// settle completes the cells once a format has filled them.
func (d *Decoder) settle() error {
	if d.cells.origin == fromJSON && d.cells.json.visited(d.source.wrapper.payloadNode) {
		return d.unwrapConnect()
	}
	return d.cells.finish()
}
