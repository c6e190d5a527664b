package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"shoal/internal/spec"
)

// protoFile holds a file's messages, each compiled as a whole record.
type protoFile struct {
	messages []*protoMessage
	chosen   *protoMessage // by the source's `message`, or else the first
}

// protoMessage reads one message type, at one place in a record.
type protoMessage struct {
	// fields holds those that paths lead to: by number where that is small, and the others in far.
	fields   [64]*protoField
	far      map[protowire.Number]*protoField
	defaults []protoDefault
	nested   []*protoMessage // the types declared inside it, for message indexes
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

// builtInProtos are the files that a registry takes for granted, and so leaves out of a schema's references.
var builtInProtos = map[string]string{
	"google/type/date.proto":       `syntax = "proto3"; package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; } extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; } extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

func compileProto(schema Schema, source *Source) (*protoFile, error) {
	texts := map[string]string{}
	for name, text := range builtInProtos {
		texts[name] = text
	}
	for _, file := range schema.Files {
		texts[file.Name] = file.Text
	}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(texts)})}
	compiled, err := compiler.Compile(context.Background(), schema.Files[len(schema.Files)-1].Name)
	if err != nil {
		return nil, err
	}
	file, wanted := &protoFile{}, source.described.Message
	var names []string
	var compileAll func(protoreflect.MessageDescriptors) []*protoMessage
	compileAll = func(descriptors protoreflect.MessageDescriptors) (messages []*protoMessage) {
		for i := range descriptors.Len() {
			descriptor := descriptors.Get(i)
			m, name := compileMessage(descriptor, source.root), string(descriptor.FullName())
			if file.chosen == nil && (wanted == "" || strings.HasSuffix("."+name, "."+wanted)) {
				file.chosen = m
			}
			names, m.nested = append(names, name), compileAll(descriptor.Messages())
			if !descriptor.IsMapEntry() { // serializers do not count the types that stand for maps
				messages = append(messages, m)
			}
		}
		return messages
	}
	if file.messages = compileAll(compiled[0].Messages()); len(file.messages) == 0 {
		return nil, errors.New("it declares no message")
	}
	if file.chosen == nil {
		return nil, fmt.Errorf("it has no message %q%s", wanted, spec.Hint(wanted, names))
	}
	return file, nil
}

// pick reads the indexes that follow a schema id: a count, then the path to the message. No indexes mean the first message.
func (f *protoFile) pick(data []byte) (m *protoMessage, rest []byte) {
	count, width := binary.Varint(data)
	if width <= 0 || count < 0 {
		return nil, data
	}
	m, data = f.messages[0], data[width:]
	for level := f.messages; count > 0; count-- {
		index, width := binary.Varint(data)
		if width <= 0 {
			return nil, data
		}
		if data, m = data[width:], nil; index >= 0 && index < int64(len(level)) {
			m = level[index]
			level = m.nested
		} else {
			level = nil
		}
	}
	return m, data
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
