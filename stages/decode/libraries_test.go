package decode_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"shoal/internal/scalar"
)

var schemas = flag.Uint64("schemas", 60, "random schemas on which to compare the readers with the libraries'")

// values holds what a library found at each path, as text.
type values map[string]string

func (v values) note(path string, value any) {
	switch value := value.(type) {
	case float32:
		shortest, _ := strconv.ParseFloat(fmt.Sprint(value), 64)
		v.note(path, shortest)
	case float64:
		v[path] = string(scalar.AppendNumber(nil, value))
	case []byte:
		v[path] = string(value)
	default:
		v[path] = fmt.Sprint(value)
	}
}

// wantTheLibrarysValues reads, from every record, the paths that any of them has. Each is optional text.
func wantTheLibrarysValues(t *testing.T, format, schema string, records [][]byte, found []values) {
	t.Helper()
	all := values{".none": ""}
	for _, v := range found {
		maps.Copy(all, v)
	}
	paths := slices.Sorted(maps.Keys(all))
	paths = paths[:min(len(paths), 900)]
	body := "format: " + format + "\nuser: {value: u}\ntime: {value: 2026-01-01}\nfields:\n"
	for i, path := range paths {
		body += fmt.Sprintf("  p%d: {type: text, optional: true, from: %q}\n", i, path[1:])
	}
	d := decoder(t, body)
	d.UseRegistry(registry{{Number: 1}: schemaOf(format, schema)})
	for n, record := range records {
		r, err := d.Message(record, latest)
		if err != nil {
			t.Fatalf("%v in %x of\n%s", err, record, schema)
		}
		for i, path := range paths {
			if got := string(r.Env.Values[i].Text); got != found[n][path] {
				t.Fatalf("%s is %q, want %q, in %x of\n%s", path, got, found[n][path], record, schema)
			}
		}
	}
}

type dice struct{ *rand.Rand }

func (r dice) integer() int64 { return int64(r.Uint64()) >> r.IntN(65) }

func (r dice) float() float64 { return math.Round(r.NormFloat64()*1e6) * math.Pow10(r.IntN(12)-9) }

func (r dice) text() string {
	return strings.Repeat([]string{"a", "é", "日"}[r.IntN(3)], r.IntN(3)*r.IntN(70))
}

// avroShape is a random type: its schema, a maker of values for goavro, and a walker of those that goavro reads.
type avroShape struct {
	schema any
	name   string
	make   func() any
	walk   func(into values, path string, value any)
}

func (r dice) avroLeaf() avroShape {
	name := fmt.Sprint("N", r.Uint32())
	shapes := []avroShape{
		{"boolean", "boolean", func() any { return r.IntN(2) == 0 }, nil},
		{"int", "int", func() any { return int32(r.integer()) }, nil},
		{"long", "long", func() any { return r.integer() }, nil},
		{"float", "float", func() any { return float32(r.float()) }, nil},
		{"double", "double", func() any { return r.float() }, nil},
		{"string", "string", func() any { return r.text() }, nil},
		{"bytes", "bytes", func() any { return []byte(r.text()) }, nil},
		{map[string]any{"type": "fixed", "name": name, "size": 2}, name, func() any { return []byte("xy") }, nil},
		{
			map[string]any{"type": "enum", "name": name, "symbols": []string{"A", "B"}}, name,
			func() any { return []string{"A", "B"}[r.IntN(2)] }, nil,
		},
	}
	shape := shapes[r.IntN(len(shapes))]
	shape.walk = values.note
	return shape
}

func (r dice) avroShape(depth int, inUnion bool) avroShape {
	switch kind := r.IntN(8); {
	case depth == 0 || kind > 3 || kind == 3 && inUnion:
		return r.avroLeaf()
	case kind == 0:
		return r.avroRecord(depth)
	case kind == 3:
		return r.avroOptional(r.avroShape(depth-1, true))
	default:
		return r.avroCollection(r.avroShape(depth-1, false), kind == 1)
	}
}

func (r dice) avroOptional(inner avroShape) avroShape {
	branches := []any{"null", inner.schema}
	r.Shuffle(2, func(i, j int) { branches[i], branches[j] = branches[j], branches[i] })
	return avroShape{
		schema: branches,
		make:   func() any { return []any{nil, goavro.Union(inner.name, inner.make())}[r.IntN(2)] },
		walk: func(into values, path string, value any) {
			if value != nil {
				inner.walk(into, path, value.(map[string]any)[inner.name])
			}
		},
	}
}

func (r dice) avroCollection(item avroShape, isMap bool) avroShape {
	shape := avroShape{schema: map[string]any{"type": "array", "items": item.schema}, name: "array"}
	if isMap {
		shape = avroShape{schema: map[string]any{"type": "map", "values": item.schema}, name: "map"}
	}
	shape.make = func() any {
		list, keyed := []any{}, map[string]any{}
		for i := range r.IntN(4) {
			list = append(list, item.make())
			keyed[fmt.Sprint("k", r.IntN(4))] = list[i]
		}
		return map[bool]any{false: list, true: keyed}[isMap]
	}
	shape.walk = func(into values, path string, value any) {
		list, _ := value.([]any)
		for i, entry := range list {
			item.walk(into, fmt.Sprintf("%s[%d]", path, i), entry)
		}
		keyed, _ := value.(map[string]any)
		for key, entry := range keyed {
			item.walk(into, path+"."+key, entry)
		}
	}
	return shape
}

func (r dice) avroRecord(depth int) avroShape {
	name := fmt.Sprint("R", r.Uint32())
	var parts []avroShape
	var fields []any
	for i := range 1 + r.IntN(6) {
		parts = append(parts, r.avroShape(depth-1, false))
		fields = append(fields, map[string]any{"name": fmt.Sprint("f", i), "type": parts[i].schema})
	}
	shape := avroShape{schema: map[string]any{"type": "record", "name": name, "fields": fields}, name: name}
	shape.make = func() any {
		record := map[string]any{}
		for i, part := range parts {
			record[fmt.Sprint("f", i)] = part.make()
		}
		return record
	}
	shape.walk = func(into values, path string, value any) {
		for i, part := range parts {
			if i%4 != 3 { // some fields are left for the reader to skip
				part.walk(into, fmt.Sprint(path, ".f", i), value.(map[string]any)[fmt.Sprint("f", i)])
			}
		}
	}
	return shape
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAvroAgreesWithTheLibraryOnRandomSchemas(t *testing.T) {
	for seed := range *schemas {
		shape := dice{rand.New(rand.NewPCG(seed, 1))}.avroRecord(4)
		schema := string(must(json.Marshal(shape.schema)))
		codec := must(goavro.NewCodec(schema))
		var records [][]byte
		var found []values
		for n := range 10 {
			data := must(codec.BinaryFromNative(nil, shape.make()))
			native, _, err := codec.NativeFromBinary(data)
			if err != nil {
				t.Fatal(err)
			}
			records, found = append(records, framed(1, data)), append(found, values{})
			shape.walk(found[n], "", native)
		}
		wantTheLibrarysValues(t, "avro", schema, records, found)
	}
}

var (
	protoKeys    = strings.Fields("string bool int32 int64 uint32 uint64 sint32 sint64 fixed32 fixed64 sfixed32 sfixed64")
	protoScalars = append(strings.Fields("float double bytes E"), protoKeys...)
)

// protoSchema declares three messages, each of which may hold those after it.
func (r dice) protoSchema() string {
	schema := `syntax = "proto3"; enum E { A = 0; B = 1; C = -5; }`
	for m := range 3 {
		number := 0
		field := func(wrap string) string {
			kind := protoScalars[r.IntN(len(protoScalars))]
			if m < 2 && r.IntN(4) == 0 {
				kind = fmt.Sprint("M", m+1)
			}
			number += 1 + r.IntN(2)*r.IntN(40)
			return fmt.Sprintf(wrap+" f%[2]d = %[2]d; ", kind, number)
		}
		schema += fmt.Sprintf("\nmessage M%d { oneof choice { %s%s} ", m, field("%s"), field("%s"))
		for range r.IntN(8) {
			inMap := "map<" + protoKeys[r.IntN(len(protoKeys))] + ", %s>"
			schema += field([]string{"%s", "%s", "optional %s", "repeated %s", inMap}[r.IntN(5)])
		}
		schema += "}"
	}
	return schema
}

func (r dice) protoValue(field protoreflect.FieldDescriptor) protoreflect.Value {
	if inner := field.Message(); inner != nil {
		return protoreflect.ValueOfMessage(r.protoMessage(inner))
	}
	n := r.integer()
	choices := map[protoreflect.Kind]any{
		protoreflect.BoolKind: n%2 == 0, protoreflect.EnumKind: protoreflect.EnumNumber(n % 6),
		protoreflect.FloatKind: float32(r.float()), protoreflect.DoubleKind: r.float(),
		protoreflect.StringKind: r.text(), protoreflect.BytesKind: []byte(r.text()),
		protoreflect.Int32Kind: int32(n), protoreflect.Sint32Kind: int32(n), protoreflect.Sfixed32Kind: int32(n),
		protoreflect.Int64Kind: n, protoreflect.Sint64Kind: n, protoreflect.Sfixed64Kind: n,
		protoreflect.Uint32Kind: uint32(n), protoreflect.Fixed32Kind: uint32(n),
		protoreflect.Uint64Kind: uint64(n), protoreflect.Fixed64Kind: uint64(n),
	}
	return protoreflect.ValueOf(choices[field.Kind()])
}

func (r dice) protoMessage(descriptor protoreflect.MessageDescriptor) *dynamicpb.Message {
	m := dynamicpb.NewMessage(descriptor)
	for i := range descriptor.Fields().Len() {
		field := descriptor.Fields().Get(i)
		for range r.IntN(3) {
			switch {
			case field.IsMap():
				m.Mutable(field).Map().Set(r.protoValue(field.MapKey()).MapKey(), r.protoValue(field.MapValue()))
			case field.IsList():
				m.Mutable(field).List().Append(r.protoValue(field))
			default:
				m.Set(field, r.protoValue(field))
			}
		}
	}
	return m
}

func (v values) noteMessage(path string, m protoreflect.Message) {
	for i := range m.Descriptor().Fields().Len() {
		field := m.Descriptor().Fields().Get(i)
		inner, value := path+"."+string(field.Name()), m.Get(field)
		switch {
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				if key.String() != "" {
					v.noteField(inner+"."+key.String(), field.MapValue(), entry)
				}
				return true
			})
		case field.IsList():
			for n := range value.List().Len() {
				v.noteField(fmt.Sprintf("%s[%d]", inner, n), field, value.List().Get(n))
			}
		case m.Has(field) || !field.HasPresence():
			v.noteField(inner, field, value)
		}
	}
}

func (v values) noteField(path string, field protoreflect.FieldDescriptor, value protoreflect.Value) {
	switch {
	case field.Message() != nil:
		v.noteMessage(path, value.Message())
	case field.Enum() != nil && field.Enum().Values().ByNumber(value.Enum()) != nil:
		v.note(path, field.Enum().Values().ByNumber(value.Enum()).Name())
	default:
		v.note(path, value.Interface())
	}
}

// Half of the records are two messages end to end, which Protobuf merges: lists grow, and a oneof's last member wins.
func TestProtobufAgreesWithTheLibraryOnRandomSchemas(t *testing.T) {
	for seed := range *schemas {
		r := dice{rand.New(rand.NewPCG(seed, 2))}
		schema := r.protoSchema()
		descriptor := protoDescriptor(t, schema, "M0")
		var records [][]byte
		var found []values
		for n := range 6 {
			var data []byte
			for range 1 + n%2 {
				data = must(proto.MarshalOptions{Deterministic: true}.MarshalAppend(data, r.protoMessage(descriptor)))
			}
			read := dynamicpb.NewMessage(descriptor)
			if err := proto.Unmarshal(data, read); err != nil {
				t.Fatal(err)
			}
			records, found = append(records, framed(1, []byte{0}, data)), append(found, values{})
			found[n].noteMessage("", read)
		}
		wantTheLibrarysValues(t, "protobuf", schema, records, found)
	}
}
