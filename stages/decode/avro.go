package decode

import (
	"encoding/binary"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

func (t *avroType) scanRegistered(into *cells, afterID, apart []byte) error {
	if apart != nil {
		return t.scan(into, apart)
	}
	return t.scan(into, afterID)
}

func (t *avroType) scanLocal(into *cells, value []byte, _ *spec.Source, hasHeader bool) error {
	err := t.scan(into, value)
	if _, _, framed := cutFrame(value); err != nil && framed || hasHeader {
		return rejectf(Malformed, "the record seems to carry a Schema Registry id, so it may not be in the `schema` "+
			"file's version; remove `schema` and give the registry")
	}
	return err
}

// maxAvroValues bounds the work on one record, as a null or an empty record takes no bytes.
const maxAvroValues = 2 * MaxRecordBytes

// avroReader consumes a record. After a fault it yields zeros.
type avroReader struct {
	cells  *cells
	data   []byte
	budget int
	fault  int // 0, or a negative number as the JSON scanner's
}

func (t *avroType) scan(into *cells, data []byte) error {
	r := avroReader{cells: into, data: data, budget: maxAvroValues}
	r.read(t, 0)
	switch {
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

var zeros [16]byte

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
		count := r.long()
		c.kind, c.bits = integerCell, uint64(count)
		if t.unit.kind != absent {
			c.kind, c.bits = t.unit.scale(count)
		}
	case avroDouble:
		c.kind, c.bits = floatCell, binary.LittleEndian.Uint64(r.take(8))
	case avroFloat:
		if bits := binary.LittleEndian.Uint32(r.take(4)); t.node != nil {
			c = float32Cell(bits)
		}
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
		r.nested(t, depth+1)
		return
	case avroNull:
	}
	if t.input != noInput {
		out := &r.cells.at[t.input]
		out.kind, out.bits, out.text = c.kind, c.bits, c.text
	} else if t.node != nil {
		r.putMeaning(t, &c)
	}
}

func (r *avroReader) putMeaning(t *avroType, c *cell) {
	switch t.meaning {
	case meansDecimal:
		*c = r.cells.decimalCell(c.text, t.scale)
	case meansBigDecimal:
		inner := avroReader{data: c.text}
		unscaled := inner.take(inner.long())
		*c = r.cells.decimalCell(unscaled, int(inner.long()))
		if inner.fault != 0 {
			r.fail()
		}
	case meansUUID:
		*c = cell{kind: asciiCell, text: r.cells.keep(scalar.AppendUUID(r.cells.scratch, [16]byte(c.text)))}
	default:
	}
	r.cells.put(t.node, *c)
}

func (r *avroReader) nested(t *avroType, depth int) {
	if depth > MaxDepth {
		r.fault = tooDeep
	}
	r.budget -= len(t.parts)
	if r.budget < 0 || r.fault != 0 {
		r.fail()
		return
	}
	start := r.data
	if t.kind == avroRecord {
		for _, part := range t.parts {
			r.read(part, depth)
		}
	} else {
		r.items(t, depth)
	}
	if t.meaning == meansVariableDecimal {
		again := avroReader{data: start}
		scale := again.long()
		r.cells.put(t.node, r.cells.decimalCell(again.take(again.long()), int(scale)))
	} else if t.node.isInput() {
		r.cells.putNested(t.node, t.kind == avroArray, nil)
	}
}

// items reads a list or a map, which come in counted blocks.
func (r *avroReader) items(t *avroType, depth int) {
	for count := r.long(); count != 0 && r.fault == 0; count = r.long() {
		if count < 0 {
			count = -count
			r.long() // the block's size in bytes
		}
		r.budget -= int(min(uint64(count), maxAvroValues+1))
		if r.budget < 0 {
			r.fail()
		}
		for ; count > 0 && r.fault == 0; count-- {
			r.item(t, depth)
		}
	}
}

func (r *avroReader) item(t *avroType, depth int) {
	item := t.parts[0]
	switch {
	case t.kind == avroMap:
		if picked := t.picked[string(r.take(r.long()))]; picked != nil {
			item = picked
		}
		r.read(item, depth)
	case item.node != nil:
		r.cells.beginEntry(t.node.list)
		r.read(item, depth)
		r.cells.endEntry(t.node.list)
	default:
		r.read(item, depth)
	}
}
