package decode

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/hamba/avro/v2"

	"shoal/stages/scalar"
)

// avroKind is how a value is laid out in Avro's binary encoding.
type avroKind uint8

const (
	avroNull avroKind = iota
	avroBool
	avroLong
	avroFloat
	avroDouble
	avroBytes // and strings
	avroFixed
	avroEnum
	avroUnion
	avroRecord
	avroArray
	avroMap
)

var avroKinds = map[avro.Type]avroKind{
	avro.Boolean: avroBool, avro.Int: avroLong, avro.Long: avroLong, avro.Float: avroFloat, avro.Double: avroDouble, avro.String: avroBytes,
	avro.Bytes: avroBytes, avro.Fixed: avroFixed, avro.Enum: avroEnum, avro.Union: avroUnion, avro.Record: avroRecord, avro.Array: avroArray, avro.Map: avroMap,
}

// avroType reads one type of the writer's schema, at one place in a record.
type avroType struct {
	kind    avroKind
	cell    cellKind
	input   int
	size    int // of a fixed; the scale of a decimal is separate
	scale   int
	micros  int64 // in one unit of a time; negative for units in one microsecond
	symbols [][]byte
	// parts are a record's fields, a union's branches, or the item of a list or a map.
	parts []*avroType
	// picked replaces the item for the indexes or keys that paths name.
	picked map[string]*avroType
	join   string
}

var avroTimes = map[string]struct {
	cell   cellKind
	micros int64
}{
	"date":             {wallCell, scalar.Day},
	"timestamp-millis": {instantCell, 1000}, "timestamp-micros": {instantCell, 1}, "timestamp-nanos": {instantCell, -1000},
	"local-timestamp-millis": {wallCell, 1000}, "local-timestamp-micros": {wallCell, 1}, "local-timestamp-nanos": {wallCell, -1000},
}

func compileAvro(schema Schema, root *node) (*avroType, error) {
	var parsed avro.Schema
	named := &avro.SchemaCache{}
	for _, file := range schema.Files {
		var err error
		if parsed, err = avro.ParseWithCache(file.Text, "", named); err != nil {
			return nil, err
		}
	}
	t := avroCompiler{}.compile(parsed, root)
	if t.kind != avroRecord && t.kind != avroUnion && t.kind != avroMap {
		return nil, errors.New("it does not describe a record")
	}
	return t, nil
}

// avroCompiler holds the records that no path enters. Sharing them is what ends a recursive schema.
type avroCompiler map[string]*avroType

func (skipped avroCompiler) compile(schema avro.Schema, n *node) *avroType {
	if reference, ok := schema.(*avro.RefSchema); ok {
		schema = reference.Schema()
	}
	t := &avroType{kind: avroKinds[schema.Type()], input: noInput}
	if n.isInput() {
		t.input, t.join = n.input, n.join
	}
	switch s := schema.(type) {
	case *avro.RecordSchema:
		if n == nil {
			if known := skipped[s.FullName()]; known != nil {
				return known
			}
			skipped[s.FullName()] = t
		}
		for _, f := range s.Fields() {
			child := n.child(f.Name())
			for _, alias := range f.Aliases() { // a renamed field still answers to its old name
				if child == nil {
					child = n.child(alias)
				}
			}
			t.parts = append(t.parts, skipped.compile(f.Type(), child))
		}
	case *avro.UnionSchema:
		for _, branch := range s.Types() {
			t.parts = append(t.parts, skipped.compile(branch, n))
		}
	case *avro.ArraySchema:
		skipped.compileItems(t, s.Items(), n)
	case *avro.MapSchema:
		skipped.compileItems(t, s.Values(), n)
	case *avro.EnumSchema:
		for _, symbol := range s.Symbols() {
			t.symbols = append(t.symbols, []byte(symbol))
		}
	case *avro.FixedSchema:
		t.size = s.Size()
		t.interpret(s, s.Logical(), s.Prop("logicalType"))
	case *avro.PrimitiveSchema:
		t.interpret(s, s.Logical(), s.Prop("logicalType"))
	}
	return t
}

func (skipped avroCompiler) compileItems(t *avroType, item avro.Schema, n *node) {
	if t.kind == avroArray && t.join != "" {
		t.parts = []*avroType{skipped.compile(item, &node{input: t.input})}
		return
	}
	t.parts, t.join = []*avroType{skipped.compile(item, nil)}, ""
	if n != nil && n.children != nil {
		t.picked = map[string]*avroType{}
		for key, child := range n.children {
			t.picked[key] = skipped.compile(item, child)
		}
	}
}

// interpret applies a logical type, which the library leaves among the properties if it does not know it.
func (t *avroType) interpret(schema avro.Schema, logical avro.LogicalSchema, property any) {
	name, _ := property.(string)
	if logical != nil {
		name = string(logical.Type())
	}
	decimal, isDecimal := logical.(*avro.DecimalLogicalSchema)
	unit, isTime := avroTimes[name]
	switch {
	case isDecimal:
		t.cell, t.scale = numeralCell, decimal.Scale()
	case t.kind == avroLong && isTime:
		t.cell, t.micros = unit.cell, unit.micros
	case t.kind == avroLong:
		t.cell = integerCell
	case schema.Type() == avro.String:
		t.cell = textCell
	default:
		t.cell = bytesCell
	}
}

// maxAvroValues bounds the work on one record, as a null or an empty record takes no bytes.
const maxAvroValues = 2 * MaxRecordBytes

// avroReader consumes a record. After a fault it yields zeros.
type avroReader struct {
	*Decoder
	data   []byte
	budget int
	fault  int // 0, or a negative number as the JSON scanner's
}

func (d *Decoder) scanAvro(data []byte, t *avroType) error {
	r := avroReader{Decoder: d, data: data, budget: maxAvroValues}
	switch r.read(t, 0); {
	case r.fault == tooDeep:
		return rejectNesting()
	case r.fault != 0:
		return rejectf(Malformed, "the Avro record is cut off, or was not written with this schema")
	case len(r.data) > 0:
		return rejectf(Malformed, "%d bytes follow the Avro record, so it was not written with this schema", len(r.data))
	}
	return nil
}

func (r *avroReader) fail() { r.data, r.fault = nil, min(r.fault, -1) }

func (r *avroReader) long() int64 {
	if len(r.data) > 0 && r.data[0] < 0x80 {
		n := int64(r.data[0])
		r.data = r.data[1:]
		return n>>1 ^ -(n & 1)
	}
	n, width := binary.Varint(r.data)
	if width <= 0 {
		r.fail()
		return 0
	}
	r.data = r.data[width:]
	return n
}

var zeros [8]byte

func (r *avroReader) take(size int64) []byte {
	if uint64(size) > uint64(len(r.data)) {
		r.fail()
		return zeros[:]
	}
	taken := r.data[:size]
	r.data = r.data[size:]
	return taken
}

func (r *avroReader) read(t *avroType, depth int) {
	var c cell
	switch t.kind {
	case avroBytes:
		c.kind, c.text = t.cell, r.take(r.long())
	case avroFixed:
		c.kind, c.text = t.cell, r.take(int64(t.size))
	case avroLong:
		c.kind, c.bits = t.cell, uint64(inMicros(r.long(), t.micros))
	case avroDouble:
		c.kind, c.bits = floatCell, binary.LittleEndian.Uint64(r.take(8))
	case avroFloat:
		c.kind, c.bits = floatCell, math.Float64bits(float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))))
	case avroBool:
		c.kind, c.bits = boolCell, uint64(r.take(1)[0])
	case avroEnum:
		if i := uint64(r.long()); i < uint64(len(t.symbols)) {
			c.kind, c.text = asciiCell, t.symbols[i]
		} else {
			r.fail()
		}
	case avroUnion:
		if i := uint64(r.long()); i < uint64(len(t.parts)) {
			r.read(t.parts[i], depth)
		} else {
			r.fail()
		}
		return
	case avroRecord, avroArray, avroMap:
		c = r.nested(t, depth+1)
	case avroNull:
	}
	if t.input != noInput {
		if c.kind == numeralCell {
			c.text = r.keep(AppendDecimal(r.scratch, c.text, t.scale))
		}
		out := &r.cells[t.input]
		out.kind, out.bits, out.text = c.kind, c.bits, c.text
	}
}

// inMicros scales a time, and keeps one that is out of range from wrapping round into it.
func inMicros(n, unit int64) int64 {
	const limit = 1 << 58
	switch {
	case unit < 0:
		return n / -unit
	case unit <= 1:
		return n
	}
	if scaled := float64(n) * float64(unit); math.Abs(scaled) > limit {
		return int64(math.Copysign(limit, scaled))
	}
	return n * unit
}

func (r *avroReader) nested(t *avroType, depth int) cell {
	if depth > MaxDepth {
		r.fault = tooDeep
	}
	if r.budget -= len(t.parts); r.budget < 0 || r.fault != 0 {
		r.fail()
		return cell{}
	}
	if t.kind != avroRecord {
		return r.items(t, depth)
	}
	for _, part := range t.parts {
		r.read(part, depth)
	}
	return cell{kind: nestedCell}
}

// items reads a list or a map, which come in counted blocks.
func (r *avroReader) items(t *avroType, depth int) cell {
	var joined cell
	var digits [20]byte
	for index, count := int64(0), r.long(); count != 0 && r.fault == 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size in bytes
		}
		if r.budget -= int(min(uint64(count), maxAvroValues+1)); r.budget < 0 {
			r.fail()
		}
		for ; count > 0 && r.fault == 0; count, index = count-1, index+1 {
			item := t.parts[0]
			var key []byte
			if t.kind == avroMap {
				key = r.take(r.long())
			} else if t.picked != nil {
				key = strconv.AppendInt(digits[:0], index, 10)
			}
			if picked := t.picked[string(key)]; picked != nil {
				item = picked
			}
			if r.read(item, depth); t.join != "" {
				joined = r.join(joined, r.cells[t.input], t.join)
			}
		}
	}
	if t.join == "" {
		return cell{kind: nestedCell}
	}
	return joined
}
