package decode

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"shoal/internal/spec"
)

func (f *protoFile) scanRegistered(into *cells, afterID, apart []byte) error {
	message, value := f.pick(afterID)
	if message == nil {
		return rejectf(Malformed, "the record's message index is not in its schema")
	}
	if apart != nil {
		value = apart
	}
	return message.scan(into, value)
}

func (f *protoFile) scanLocal(into *cells, value []byte, source *spec.Source, hasHeader bool) error {
	_, payload, framed := cutFrame(value)
	switch {
	case source.LengthPrefixed:
		length, width := binary.Uvarint(value)
		if width <= 0 || length != uint64(len(value)-width) {
			return rejectf(Malformed, "the record does not start with its own length, as `length_prefixed` says")
		}
		value = value[width:]
	case framed && !hasHeader: // no field has the number 0, and any version of a message can read any other
		_, value = f.pick(payload)
	}
	return f.chosen.scan(into, value)
}

func (m *protoMessage) scan(into *cells, data []byte) error {
	if !m.read(into, data) {
		return rejectf(Malformed, "the Protobuf record is cut off, or was not written with this schema "+
			"(goflow2's need `length_prefixed: true`)")
	}
	return nil
}

// read recurses only along the spec's paths, so its depth is bounded by theirs.
func (m *protoMessage) read(into *cells, data []byte) (ok bool) {
	var v protoValue
	for len(data) > 0 {
		if size := m.readCommon(into.at, data); size > 0 {
			data = data[size:]
			continue
		}
		data, ok = v.next(data)
		if !ok {
			return false
		}
		var f *protoField
		if int(v.number) < len(m.fields) {
			f = m.fields[v.number]
		} else {
			f = m.far[v.number]
		}
		if f != nil && !f.read(into, &v) {
			return false
		}
	}
	for i := range m.defaults {
		if c := &into.at[m.defaults[i].input]; c.kind == absent {
			*c = m.defaults[i].cell
		}
	}
	return true
}

// readCommon reads a run of short texts, doubles and small integers that have one-byte tags, and returns its length.
func (m *protoMessage) readCommon(at []cell, data []byte) (i int) {
	for i+1 < len(data) && data[i] < 0x80 {
		f, first := &m.common[data[i]], int(data[i+1])
		switch {
		case f.kind == textCell && first < 0x80 && i+2+first <= len(data):
			at[f.input].kind, at[f.input].text = textCell, data[i+2:i+2+first]
			i += 2 + first
		case f.kind == floatCell && i+9 <= len(data):
			at[f.input].kind, at[f.input].bits = floatCell, binary.LittleEndian.Uint64(data[i+1:])
			i += 9
		case f.kind == integerCell && first < 0x80:
			at[f.input].kind, at[f.input].bits = integerCell, uint64(first)
			i += 2
		default:
			return i
		}
	}
	return i
}

func (f *protoField) read(into *cells, v *protoValue) bool {
	for _, rival := range f.rivals {
		into.forget(rival)
	}
	switch {
	case f.node == nil:
		return true
	case !f.repeated:
		return f.item.read(into, v)
	case f.entries != nil && (v.wire != protowire.BytesType || !f.readMapEntry(into, v.text)):
		return false
	}
	into.putNested(f.node, true, nil)
	return f.item == nil || f.readRepeated(into, *v)
}

// readRepeated reads one item of a list, or a packed run of them.
func (f *protoField) readRepeated(into *cells, v protoValue) (ok bool) {
	if v.wire != protowire.BytesType || f.item.wire == protowire.BytesType {
		return f.readListItem(into, &v)
	}
	v.wire = f.item.wire
	for packed := v.text; len(packed) > 0; {
		packed, ok = v.consume(packed)
		if !ok || !f.readListItem(into, &v) {
			return false
		}
	}
	return true
}

func (f *protoField) readListItem(into *cells, v *protoValue) bool {
	into.beginEntry(f.node.list)
	ok := f.item.read(into, v)
	into.endEntry(f.node.list)
	return ok
}

// readMapEntry takes a key or a value that is left out to be zero.
func (f *protoField) readMapEntry(into *cells, data []byte) (ok bool) {
	var v, key, value protoValue
	for len(data) > 0 {
		data, ok = v.next(data)
		switch {
		case !ok:
			return false
		case v.number == 1:
			key = v
		case v.number == 2:
			value = v
		}
	}
	item := f.entries[string(into.spell(key.cell(f.keyKind)))]
	if item == nil {
		return true
	}
	if value.number == 0 {
		value.wire = item.wire
	}
	into.forget(item.node)
	return item.read(into, &value)
}

func (item *protoItem) read(into *cells, v *protoValue) bool {
	switch {
	case v.wire != item.wire:
		return false
	case item.isNull:
		into.forget(item.node)
	case item.message == nil:
		c := v.cell(item.kind)
		if symbol := item.symbols[int32(v.bits)]; symbol != nil { // one that the schema lacks stays a number
			c = cell{kind: asciiCell, text: symbol}
		}
		into.put(item.node, c)
	case item.wellKnown != ordinaryMessage:
		return item.readWellKnown(into, v.text) && (item.node.isLeaf || item.message.read(into, v.text))
	default:
		if !item.isTransparent {
			into.putNested(item.node, false, nil)
		}
		return item.message.read(into, v.text)
	}
	return true
}
