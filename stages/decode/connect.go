package decode

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/scalar"
)

// connectTimes are the names by which Kafka Connect and Debezium declare a count to be a time.
var connectTimes = map[string]timeUnit{
	"org.apache.kafka.connect.data.Date":      {wallCell, scalar.Day},
	"org.apache.kafka.connect.data.Timestamp": {instantCell, 1000},
	"io.debezium.time.Date":                   {wallCell, scalar.Day},
	"io.debezium.time.Timestamp":              {instantCell, 1000},
	"io.debezium.time.MicroTimestamp":         {instantCell, 1},
	"io.debezium.time.NanoTimestamp":          {instantCell, -1000},
}

// connectWrapper locates the parts of {"schema": …, "payload": …}, as Kafka Connect's JSON converter writes it.
type connectWrapper struct {
	schema, payload int
	payloadNode     *node
	// isRead says that the source's own paths go through the payload, so it is not to be unwrapped.
	isRead bool
}

func newConnectWrapper(t *tree, root *node) connectWrapper {
	isRead := root.child("payload") != nil
	schema, payload := t.descend(root, "schema"), t.descend(root, "payload")
	for _, n := range []*node{schema, payload} {
		if !n.isInput() {
			n.input = t.newCell()
		}
	}
	return connectWrapper{schema: schema.input, payload: payload.input, payloadNode: payload, isRead: isRead}
}

func (w connectWrapper) wraps(c *cells) bool {
	return !w.isRead && c.at[w.schema].kind == nestedCell && c.at[w.payload].kind != absent
}

// unwrapConnect completes the cells of a JSON record that has a payload, which may be Kafka Connect's.
func (d *Decoder) unwrapConnect() error {
	s, c := d.source, d.cells
	schema, payload := c.at[s.wrapper.schema], c.at[s.wrapper.payload]
	isDeclared := schema.kind == nestedCell && d.connect.update(schema.text, s)
	isChange := s.envelope != nil && c.at[s.envelope.op].kind == absent
	isBare := schema.kind == absent && c.json.visited(s.root.child("schema")) && !slices.ContainsFunc(c.at, isPresent)
	switch {
	case payload.kind == absent && (isDeclared || isChange || isBare):
		return errTombstone
	case payload.kind == nestedCell && (isChange || isDeclared && !s.wrapper.isRead):
		c.json.value(payload.text, 0, s.root, 0)
	}
	err := c.finish()
	if isDeclared {
		d.connect.apply(c)
	}
	return err
}

func isPresent(c cell) bool { return c.kind != absent }

// connectField is a field in Kafka Connect's JSON form of a schema, or the schema itself.
type connectField struct {
	Field, Type, Name string
	Fields            []connectField
	Parameters        struct{ Scale json.Number }
}

// connectTypes remembers what the last schema declares for a source's cells.
type connectTypes struct {
	text     []byte
	isSchema bool
	declared []declaredCell
}

type declaredCell struct {
	cell     int
	unit     timeUnit
	scale    int
	isBytes  bool // with a scale
	isString bool // for a number, so it is never base64
}

// update reports whether text is a Kafka Connect schema.
func (t *connectTypes) update(text []byte, s *Source) bool {
	if bytes.Equal(text, t.text) {
		return t.isSchema
	}
	var schema connectField
	_ = json.Unmarshal(text, &schema) // the parts that fit are enough
	t.text, t.declared = bytes.Clone(text), t.declared[:0]
	t.isSchema = schema.Type == "struct" || schema.Fields != nil
	root := s.root
	if s.wrapper.isRead {
		root = s.wrapper.payloadNode
	}
	t.declare(schema, root, s)
	return t.isSchema
}

func (t *connectTypes) declare(described connectField, n *node, s *Source) {
	if n == nil {
		return
	}
	for _, inner := range described.Fields {
		t.declare(inner, n.child(inner.Field), s)
	}
	if !n.isInput() {
		return
	}
	scale, err := strconv.Atoi(string(described.Parameters.Scale))
	statesScale := func(f *field) bool { return f.input == n.input && f.described.Scale != nil }
	declared := declaredCell{
		cell:     n.input,
		unit:     connectTimes[described.Name],
		scale:    scale,
		isBytes:  err == nil && !strings.HasPrefix(described.Type, "str"),
		isString: described.Type == "string" && slices.ContainsFunc(s.fields, statesScale),
	}
	t.declared = append(t.declared, declared)
	for _, shared := range s.tree.copies {
		if shared.from == n.input {
			declared.cell = shared.to
			t.declared = append(t.declared, declared)
		}
	}
}

func (t *connectTypes) apply(c *cells) {
	for _, declared := range t.declared {
		value := &c.at[declared.cell]
		switch {
		case value.kind == numeralCell && declared.unit.kind != absent:
			if count, err := strconv.ParseInt(scalar.View(value.text), 10, 64); err == nil {
				*value = declared.unit.cell(count)
			}
		case value.isText() && declared.isBytes:
			if decimal, ok := c.base64Decimal(value.text, declared.scale); ok {
				*value = decimal
			}
		case value.isText() && declared.isString && isJSONNumber(value.text):
			value.kind = numeralCell
		}
	}
}
