package decode

import (
	"encoding/binary"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"shoal/stages/scalar"
)

func (d *Decoder) scanProto(data []byte, m *protoMessage) error {
	if !d.readMessage(data, m) {
		return rejectf(Malformed, "the Protobuf record is cut off, or was not written with this schema (goflow2's need `length_prefixed: true`)")
	}
	return nil
}

// protoValue is a field's value on the wire: text if its type is BytesType, and bits otherwise.
type protoValue struct {
	number protowire.Number
	wire   protowire.Type
	bits   uint64
	text   []byte
}

// next reads one field and returns what follows it.
func (v *protoValue) next(data []byte) (rest []byte, ok bool) {
	width := 1
	if tag := data[0]; tag < 0x80 && tag >= 8 {
		v.number, v.wire = protowire.Number(tag>>3), protowire.Type(tag&7)
	} else if v.number, v.wire, width = protowire.ConsumeTag(data); width < 0 {
		return nil, false
	}
	return v.consume(data[width:])
}

func (v *protoValue) consume(data []byte) (rest []byte, ok bool) {
	width := -1
	switch v.wire {
	case protowire.VarintType:
		v.bits, width = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		if len(data) > 0 && int(data[0]) < min(len(data), 0x80) {
			width = 1 + int(data[0])
			v.text = data[1:width]
		} else {
			v.text, width = protowire.ConsumeBytes(data)
		}
	case protowire.Fixed64Type:
		v.bits, width = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, width = protowire.ConsumeFixed32(data)
		v.bits = uint64(bits)
	case protowire.StartGroupType:
		width = protowire.ConsumeFieldValue(v.number, v.wire, data)
	default:
	}
	return data[max(width, 0):], width >= 0
}

// readMessage recurses only along the spec's paths, so its depth is bounded by theirs.
func (d *Decoder) readMessage(data []byte, m *protoMessage) (ok bool) {
	var v protoValue
	var list protowire.Number // the repeated field that index counts
	index := int64(0)
	for len(data) > 0 {
		if size := d.readCommon(data, m); size > 0 {
			data = data[size:]
			continue
		}
		if data, ok = v.next(data); !ok {
			return false
		}
		var f *protoField
		if int(v.number) < len(m.fields) {
			f = m.fields[v.number]
		} else {
			f = m.far[v.number]
		}
		switch {
		case f == nil:
		case f.entries != nil:
			ok = v.wire == protowire.BytesType && d.readEntry(v.text, f)
		case f.repeated:
			if list != v.number {
				list, index = v.number, 0
			}
			ok = d.readRepeated(v, f, &index)
		default:
			ok = d.readField(&v, f)
		}
		if !ok {
			return false
		}
	}
	for i := range m.defaults {
		if c := &d.cells[m.defaults[i].input]; c.kind == absent {
			*c = m.defaults[i].cell
		}
	}
	return true
}

// readCommon reads a run of short texts, doubles and small integers that have one-byte tags, and returns its length.
func (d *Decoder) readCommon(data []byte, m *protoMessage) (i int) {
	for i+1 < len(data) && data[i] < 0x80 {
		f, first := &m.common[data[i]], int(data[i+1])
		switch {
		case f.kind == textCell && first < 0x80 && i+2+first <= len(data):
			c := &d.cells[f.input]
			c.kind, c.text, i = textCell, data[i+2:i+2+first], i+2+first
		case f.kind == floatCell && i+9 <= len(data):
			c := &d.cells[f.input]
			c.kind, c.bits, i = floatCell, binary.LittleEndian.Uint64(data[i+1:]), i+9
		case f.kind == integerCell && first < 0x80:
			c := &d.cells[f.input]
			c.kind, c.bits, i = integerCell, uint64(first), i+2
		default:
			return i
		}
	}
	return i
}

func (d *Decoder) readField(v *protoValue, f *protoField) bool {
	if v.wire != f.wire {
		return false
	}
	if f.message != nil {
		return d.readNested(v.text, f)
	}
	if f.node.input == noInput {
		return true
	}
	c := &d.cells[f.node.input]
	switch c.kind, c.bits = integerCell, v.bits; f.kind {
	case protoreflect.StringKind:
		c.kind, c.text = textCell, v.text
	case protoreflect.BytesKind:
		c.kind, c.text = bytesCell, v.text
	case protoreflect.DoubleKind:
		c.kind = floatCell
	case protoreflect.FloatKind:
		c.kind, c.bits = floatCell, math.Float64bits(float64(math.Float32frombits(uint32(v.bits))))
	case protoreflect.BoolKind:
		c.kind = boolCell
	case protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.Fixed32Kind, protoreflect.Fixed64Kind:
		c.kind = unsignedCell
	case protoreflect.Sint32Kind, protoreflect.Sint64Kind:
		c.bits = uint64(protowire.DecodeZigZag(v.bits))
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		c.bits = uint64(int32(v.bits))
	case protoreflect.EnumKind:
		if symbol := f.symbols[int32(v.bits)]; symbol != nil { // one that the schema lacks stays a number
			c.kind, c.text = asciiCell, symbol
		}
	default:
	}
	return true
}

func (d *Decoder) readNested(data []byte, f *protoField) bool {
	if f.known <= wrapperMessage {
		if f.known == ordinaryMessage && f.node.isInput() {
			d.cells[f.node.input] = cell{kind: nestedCell}
		}
		return d.readMessage(data, f.message)
	}
	var parts [4]int64
	var v protoValue
	unscaled := zeros[:1]
	for len(data) > 0 {
		var ok bool
		if data, ok = v.next(data); !ok {
			return false
		} else if v.wire == protowire.BytesType {
			unscaled = v.text
		} else if int(v.number) < len(parts) {
			parts[v.number] = int64(v.bits)
		}
	}
	c := &d.cells[f.node.input]
	switch f.known {
	case timestampMessage:
		c.kind, c.bits = instantCell, uint64(inMicros(parts[1], scalar.Second)+int64(int32(parts[2]))/1000)
	case dateMessage:
		if wall, ok := scalar.Date(int(parts[1]), int(parts[2]), int(parts[3])); ok {
			c.kind, c.bits = wallCell, uint64(wall)
		}
	default:
		c.kind, c.text = numeralCell, d.keep(AppendDecimal(d.scratch, unscaled, int(int32(parts[3]))))
	}
	return true
}

// readRepeated reads one item of a list, or a packed run of them.
func (d *Decoder) readRepeated(v protoValue, f *protoField, index *int64) (ok bool) {
	if v.wire != protowire.BytesType || f.wire == protowire.BytesType {
		return d.readItem(&v, f, index)
	}
	v.wire = f.wire
	for packed := v.text; len(packed) > 0; {
		if packed, ok = v.consume(packed); !ok || !d.readItem(&v, f, index) {
			return false
		}
	}
	return true
}

func (d *Decoder) readItem(v *protoValue, f *protoField, index *int64) bool {
	if f.items != nil {
		var digits [20]byte
		item := f.items[string(strconv.AppendInt(digits[:0], *index, 10))]
		if *index++; item != nil && !d.readField(v, item) {
			return false
		}
	}
	if !f.node.isInput() {
		return true
	}
	c := &d.cells[f.node.input]
	if f.node.join == "" {
		*c = cell{kind: nestedCell}
		return true
	}
	list := *c
	if list.kind == absent {
		list = cell{}
	}
	c.kind = absent
	ok := d.readField(v, f)
	*c = d.join(list, *c, f.node.join)
	return ok
}

// readEntry reads one entry of a map with text keys.
func (d *Decoder) readEntry(data []byte, f *protoField) (ok bool) {
	var v, key, value protoValue
	for len(data) > 0 {
		if data, ok = v.next(data); !ok {
			return false
		} else if v.number == 1 {
			key = v
		} else if v.number == 2 {
			value = v
		}
	}
	entry := f.entries[string(key.text)]
	return entry == nil || value.number == 0 || d.readField(&value, entry)
}
