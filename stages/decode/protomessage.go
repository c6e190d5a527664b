package decode

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoMessage reads one message type, at one place in a record.
type protoMessage struct {
	// fields holds those that paths lead to: by number where that is small, and the others in far.
	fields [64]*protoField
	far    map[protowire.Number]*protoField
	// common repeats the plainest fields by their one-byte tags.
	common [0x80]struct {
		kind  cellKind
		input int32
	}
	defaults []protoDefault
	paths    int // how many of its fields paths lead to
	// nested are the types declared inside it, for message indexes: with and without those that stand for a map's entries.
	nested [2][]*protoMessage
}

// protoDefault is the value of a field that proto3 leaves out when it is zero.
type protoDefault struct {
	input int
	cell  cell
}

type protoField struct {
	kind     protoreflect.Kind
	wire     protowire.Type
	node     *node
	repeated bool
	symbols  map[int32][]byte
	message  *protoMessage
	known    wellKnown
	entries  map[string]*protoField // a map's value, for each key that a path names
	items    map[string]*protoField // a list's item, for each index that a path names
}

var commonKinds = map[protoreflect.Kind]cellKind{
	protoreflect.StringKind: textCell, protoreflect.DoubleKind: floatCell,
	protoreflect.Int32Kind: integerCell, protoreflect.Int64Kind: integerCell, protoreflect.Uint32Kind: integerCell, protoreflect.Uint64Kind: integerCell,
}

// wellKnown marks the messages that stand for one value.
type wellKnown uint8

const (
	ordinaryMessage wellKnown = iota
	wrapperMessage
	timestampMessage
	dateMessage
	decimalMessage
)

var wellKnownTypes = map[protoreflect.FullName]wellKnown{
	"google.protobuf.Timestamp": timestampMessage, "google.type.Date": dateMessage, "confluent.type.Decimal": decimalMessage,
}

func compileMessage(descriptor protoreflect.MessageDescriptor, parent *node) *protoMessage {
	m := &protoMessage{far: map[protowire.Number]*protoField{}}
	for i := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(i)
		n := parent.child(string(field.Name()))
		if n == nil {
			n = parent.child(field.JSONName())
		}
		if n == nil || field.Kind() == protoreflect.GroupKind {
			continue
		}
		f := compileField(field, n)
		m.paths++
		if tag := protowire.EncodeTag(field.Number(), f.wire); tag < uint64(len(m.common)) && n.isInput() && !f.repeated {
			m.common[tag].kind, m.common[tag].input = commonKinds[f.kind], int32(n.input)
		}
		if number := field.Number(); int(number) < len(m.fields) {
			m.fields[number] = f
		} else {
			m.far[number] = f
		}
		if n.isInput() && !n.isTime && !f.repeated && f.message == nil && (!field.HasPresence() || field.HasDefault()) {
			m.defaults = append(m.defaults, protoDefault{n.input, f.defaultCell(field.Default())})
		}
	}
	return m
}

func compileField(descriptor protoreflect.FieldDescriptor, n *node) *protoField {
	f := compileItem(descriptor, n)
	if f.repeated = descriptor.Cardinality() == protoreflect.Repeated; !f.repeated || n.children == nil {
		return f
	}
	picked := map[string]*protoField{}
	if f.items = picked; descriptor.IsMap() {
		f.entries, f.items, descriptor = picked, nil, descriptor.MapValue()
	}
	for key, child := range n.children {
		picked[key] = compileItem(descriptor, child)
	}
	return f
}

// compileItem compiles a field as if it were not repeated.
func compileItem(descriptor protoreflect.FieldDescriptor, n *node) *protoField {
	f := &protoField{kind: descriptor.Kind(), node: n, wire: protowire.VarintType}
	switch f.kind {
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		f.wire = protowire.Fixed64Type
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		f.wire = protowire.Fixed32Type
	case protoreflect.StringKind, protoreflect.BytesKind:
		f.wire = protowire.BytesType
	case protoreflect.EnumKind:
		f.symbols = map[int32][]byte{}
		for values, i := descriptor.Enum().Values(), descriptor.Enum().Values().Len()-1; i >= 0; i-- {
			f.symbols[int32(values.Get(i).Number())] = []byte(values.Get(i).Name())
		}
	case protoreflect.MessageKind:
		message := descriptor.Message()
		if f.wire = protowire.BytesType; n.isInput() {
			f.known = wellKnownTypes[message.FullName()]
		}
		if n.isInput() && message.ParentFile().Path() == "google/protobuf/wrappers.proto" {
			f.known, n = wrapperMessage, &node{children: map[string]*node{"value": {input: n.input}}}
		}
		f.message = compileMessage(message, n)
	default:
	}
	return f
}

func (f *protoField) defaultCell(value protoreflect.Value) cell {
	switch v := value.Interface().(type) {
	case int32, int64:
		return cell{kind: integerCell, bits: uint64(value.Int())}
	case uint32, uint64:
		return cell{kind: unsignedCell, bits: value.Uint()}
	case float32, float64:
		return cell{kind: floatCell, bits: math.Float64bits(value.Float())}
	case bool:
		return cell{kind: boolCell, bits: protowire.EncodeBool(v)}
	case protoreflect.EnumNumber:
		return cell{kind: asciiCell, text: f.symbols[int32(v)]}
	case string:
		return cell{kind: textCell, text: []byte(v)}
	default:
		return cell{kind: bytesCell, text: value.Bytes()}
	}
}
