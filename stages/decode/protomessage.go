package decode

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoMessage reads one message type, at one place in a record.
type protoMessage struct {
	// fields holds those that matter to the paths: by number where that is small, and the others in far.
	fields [64]*protoField
	far    map[protowire.Number]*protoField
	// common repeats the plainest fields by their one-byte tags.
	common   [0x80]commonField
	defaults []protoDefault
	paths    int // how many of its fields paths lead to
	// nested are the types declared inside it, for message indexes:
	// with and without those that stand for a map's entries.
	nested [2][]*protoMessage
}

type commonField struct {
	kind  cellKind
	input int32
}

var commonKinds = map[protoreflect.Kind]cellKind{
	protoreflect.StringKind: textCell,
	protoreflect.DoubleKind: floatCell,
	protoreflect.Int32Kind:  integerCell,
	protoreflect.Int64Kind:  integerCell,
	protoreflect.Uint32Kind: integerCell,
	protoreflect.Uint64Kind: integerCell,
}

// protoDefault is the value of a field that proto3 leaves out when it is zero.
type protoDefault struct {
	input int
	cell  cell
}

type protoField struct {
	node *node // nil if the field matters only for its rivals
	// rivals are where the other members of its oneof go. Setting one member clears the rest.
	rivals   []*node
	repeated bool
	// item reads the field's value or, if it is repeated, each of its values. It is nil if no path takes those.
	item *protoItem
	// entries holds a map's value, for each key that a path names.
	entries map[string]*protoItem
	keyKind protoreflect.Kind
}

// protoItem reads one value.
type protoItem struct {
	kind    protoreflect.Kind
	wire    protowire.Type
	node    *node
	symbols map[int32][]byte
	isNull  bool

	message       *protoMessage
	wellKnown     wellKnownType
	isTransparent bool
}

// compileMessage compiles a message whose fields lead to the children of a node.
func compileMessage(descriptor protoreflect.MessageDescriptor, parent *node) *protoMessage {
	return compileFields(descriptor, func(field protoreflect.FieldDescriptor) *node {
		return cmp.Or(parent.child(string(field.Name())), parent.child(field.JSONName()))
	})
}

// fieldNodes returns the node that a field leads to, or nil.
type fieldNodes func(protoreflect.FieldDescriptor) *node

func compileFields(message protoreflect.MessageDescriptor, nodeOf fieldNodes) *protoMessage {
	m := &protoMessage{far: map[protowire.Number]*protoField{}}
	for i := range message.Fields().Len() {
		field := message.Fields().Get(i)
		f := &protoField{node: nodeOf(field), rivals: rivalsOf(field, nodeOf)}
		switch {
		case f.node != nil:
			f.compile(field)
			m.paths++
			m.addShortcuts(field, f)
		case f.rivals == nil:
			continue
		}
		if number := field.Number(); int(number) < len(m.fields) {
			m.fields[number] = f
		} else {
			m.far[number] = f
		}
	}
	return m
}

func rivalsOf(field protoreflect.FieldDescriptor, nodeOf fieldNodes) (rivals []*node) {
	oneof := field.ContainingOneof()
	for i := 0; oneof != nil && i < oneof.Fields().Len(); i++ {
		other := oneof.Fields().Get(i)
		if n := nodeOf(other); n != nil && other.Number() != field.Number() && !slices.Contains(rivals, n) {
			rivals = append(rivals, n)
		}
	}
	return rivals
}

// addShortcuts enters a single value among the message's common fields and its defaults, where it belongs there.
func (m *protoMessage) addShortcuts(field protoreflect.FieldDescriptor, f *protoField) {
	n := f.node
	if !n.isInput() || f.repeated || f.item.message != nil {
		return
	}
	tag := protowire.EncodeTag(field.Number(), f.item.wire)
	if tag < uint64(len(m.common)) && n.isLeaf && f.rivals == nil {
		m.common[tag] = commonField{commonKinds[f.item.kind], int32(n.input)}
	}
	if !n.isTime && (!field.HasPresence() || field.HasDefault()) {
		m.defaults = append(m.defaults, protoDefault{n.input, f.item.defaultCell(field.Default())})
	}
}

func (f *protoField) compile(field protoreflect.FieldDescriptor) {
	f.repeated = field.Cardinality() == protoreflect.Repeated
	if !f.repeated {
		f.item = compileItem(field, f.node)
		return
	}
	if item := f.node.item(); item != nil {
		f.item = compileItem(field, item)
	}
	if key, value, isMap := mapFields(field); isMap {
		f.keyKind, f.entries = key.Kind(), map[string]*protoItem{}
		for name, child := range f.node.children {
			f.entries[name] = compileItem(value, child)
		}
		isIndexed := func(p pick) bool { return p.step.selector == indexedEntry }
		if f.item != nil && slices.ContainsFunc(f.node.list.picks, isIndexed) {
			f.item = nil // in a map, a number is a key
		}
	}
}

// mapFields knows a map by the shape of its entries, since parseProto drops the option that marks them.
func mapFields(field protoreflect.FieldDescriptor) (key, value protoreflect.FieldDescriptor, isMap bool) {
	entry := field.Message()
	if entry == nil || !strings.HasSuffix(string(entry.Name()), "Entry") || entry.Fields().Len() != 2 {
		return nil, nil, false
	}
	key, value = entry.Fields().ByNumber(1), entry.Fields().ByNumber(2)
	return key, value, key != nil && value != nil && key.Name() == "key" && value.Name() == "value"
}

// compileItem compiles a field as if it were not repeated.
func compileItem(field protoreflect.FieldDescriptor, n *node) *protoItem {
	item := &protoItem{kind: field.Kind(), wire: wireType(field.Kind()), node: n}
	if enum := field.Enum(); enum != nil {
		item.isNull = enum.FullName() == "google.protobuf.NullValue"
		item.symbols = map[int32][]byte{}
		for i := enum.Values().Len() - 1; i >= 0; i-- { // of two names for one number, the first wins
			value := enum.Values().Get(i)
			item.symbols[int32(value.Number())] = []byte(value.Name())
		}
	}
	message := field.Message()
	switch {
	case message == nil:
	case isTransparent(message, n):
		item.isTransparent = true
		item.message = compileFields(message, func(protoreflect.FieldDescriptor) *node { return n })
	default:
		item.message = compileMessage(message, n)
		if n.isInput() {
			item.wellKnown = wellKnownTypes[message.FullName()]
		}
	}
	return item
}

func (item *protoItem) defaultCell(value protoreflect.Value) cell {
	switch v := value.Interface().(type) {
	case int32, int64:
		return cell{kind: integerCell, bits: uint64(value.Int())}
	case uint32, uint64:
		return cell{kind: unsignedCell, bits: value.Uint()}
	case float32:
		return float32Cell(math.Float32bits(v))
	case float64:
		return numberCell(v)
	case bool:
		return cell{kind: boolCell, bits: protowire.EncodeBool(v)}
	case protoreflect.EnumNumber:
		return cell{kind: asciiCell, text: item.symbols[int32(v)]}
	case string:
		return cell{kind: textCell, text: []byte(v)}
	default:
		return cell{kind: bytesCell, text: value.Bytes()}
	}
}
