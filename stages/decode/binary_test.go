package decode_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/bufbuild/protocompile"
	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"shoal/stages/decode"
)

type registry map[decode.SchemaID]decode.Schema

func (r registry) Schema(id decode.SchemaID) (decode.Schema, error) {
	if r == nil {
		return decode.Schema{}, errors.New("connection refused")
	}
	if schema, ok := r[id]; ok {
		return schema, nil
	}
	return decode.Schema{}, decode.ErrNoSuchSchema
}

func schemaOf(format, text string) decode.Schema {
	return decode.Schema{Format: format, Files: []decode.SchemaFile{{Name: "main", Text: text}}}
}

func framed(id uint32, parts ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, id), slices.Concat(parts...)...)
}

// avroBytes writes with LinkedIn's library, which shares no code with the reader.
func avroBytes(t testing.TB, schema string, record map[string]any) []byte {
	t.Helper()
	codec, err := goavro.NewCodec(schema)
	if err != nil {
		t.Fatal(err)
	}
	data, err := codec.BinaryFromNative(nil, record)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func protoDescriptor(t testing.TB, schema string, name protoreflect.FullName) protoreflect.MessageDescriptor {
	t.Helper()
	files := protocompile.SourceAccessorFromMap(map[string]string{"main": schema})
	resolver := &protocompile.SourceResolver{Accessor: files}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver)}
	return must(compiler.Compile(t.Context(), "main"))[0].FindDescriptorByName(name).(protoreflect.MessageDescriptor)
}

// protoBytes writes with Google's marshaller.
func protoBytes(t testing.TB, schema string, name protoreflect.FullName, record string) []byte {
	t.Helper()
	message := dynamicpb.NewMessage(protoDescriptor(t, schema, name))
	if err := protojson.Unmarshal([]byte(record), message); err != nil {
		t.Fatal(err)
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const richFields = `
user: guest.id
time: at
fields:
  price: number
  change: number
  rooms: number
  kind: {values: [suite, single]}
  note: {type: text, optional: true}
  tags: {split: "|"}
  second: {type: number, from: nights.1}
  channel: {type: text, from: meta.channel}
  paid: bool
`

const richAvro = `{"type": "record", "name": "Booking", "fields": [
	{"name": "trail", "type": {"type": "record", "name": "Link",
		"fields": [{"name": "next", "type": ["null", "Link"]},
			{"name": "hash", "type": {"type": "fixed", "name": "Hash", "size": 2}}]}},
	{"name": "guest", "type": ["null", {"type": "record", "name": "Guest", "fields": [{"name": "id", "type": "long"}]}]},
	{"name": "at", "type": {"type": "int", "logicalType": "date"}},
	{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
	{"name": "change", "type": "float"}, {"name": "rooms", "type": "int"},
	{"name": "kind", "type": {"type": "enum", "name": "Kind", "symbols": ["SINGLE", "SUITE"]}},
	{"name": "note", "type": ["null", "string"]}, {"name": "tags", "type": {"type": "array", "items": "string"}},
	{"name": "nights", "type": {"type": "array", "items": "long"}},
		{"name": "meta", "type": {"type": "map", "values": "string"}}, {"name": "paid", "type": "boolean"}]}`

const richProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto"; import "google/protobuf/wrappers.proto";
	message Other { map<string, string> labels = 1; message Guest { uint64 id = 1; } message Booking {
		enum Kind { SINGLE = 0; SUITE = 1; }
		Guest guest = 1; google.protobuf.Timestamp at = 2; google.protobuf.DoubleValue price = 3; float change = 4;
			sint32 rooms = 5; Kind kind = 6;
		optional string note = 7; repeated string tags = 8; repeated int64 nights = 9; map<string, string> meta = 10;
			bool paid = 1000; Booking trail = 11; } }`

func richRecord(t testing.TB, format string) (*decode.Decoder, []byte) {
	d := decoder(t, richFields+"format: "+format)
	if format == "protobuf" {
		d.UseRegistry(registry{{Number: 1}: schemaOf(format, richProto)})
		return d, framed(1, []byte{4, 0, 2}, protoBytes(t, richProto, "Other.Booking",
			`{"guest": {"id": "1780921717355446273"}, "at": "2026-03-01T00:00:00Z", "price": -0.05,
			"change": 1.5, "kind": "SUITE", "tags": ["a", "b"], "nights": [3, -4, 5], "meta": {"x": "y", "channel": "web"},
				"paid": true, "trail": {"trail": {}}}`))
	}
	d.UseRegistry(registry{{Number: 1}: schemaOf(format, richAvro)})
	link := map[string]any{"next": nil, "hash": []byte("ab")}
	return d, framed(1, avroBytes(t, richAvro, map[string]any{
		"trail": map[string]any{"next": goavro.Union("Link", link), "hash": []byte("cd")},
		"guest": goavro.Union("Guest", map[string]any{"id": 1780921717355446273}),
		"at":    time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), "price": big.NewRat(-5, 100), "change": 1.5, "rooms": 0,
		"kind": "SUITE", "note": nil,
		"tags": []any{"a", "b"}, "nights": []any{3, -4, 5}, "meta": map[string]any{"x": "y", "channel": "web"}, "paid": true,
	}))
}

func TestEveryKindOfBinaryValue(t *testing.T) {
	for _, format := range []string{"avro", "protobuf"} {
		d, message := richRecord(t, format)
		want(t, d, message, "price=-0.05 change=1.5 rooms=0 kind=suite tags=a|b second=-4 channel=web paid=1 "+
			"user=1780921717355446273 at=2026-03-01T00:00:00Z")
		want(t, d, message[:len(message)-1], "malformed: …cut off…")
		want(t, d, []byte(`{"guest": 1}`), "malformed: …not with a Schema Registry id…")
	}
}

func TestEveryFraming(t *testing.T) {
	guid := [16]byte([]byte("0123456789abcdef"))
	byGUID := append([]byte{1}, guid[:]...)
	for format, schema := range map[string]string{"json": "", "avro": orderAvro, "protobuf": orderProto} {
		d, messages := orders(t, format)
		wanted, indexes, payload := outcome(d, messages[1]), []byte{}, messages[1]
		if format != "json" {
			payload = payload[5:]
		}
		if format == "protobuf" {
			indexes, payload = payload[:1], payload[1:]
		}
		d.UseRegistry(registry{{Number: 7}: schemaOf(format, schema), {GUID: guid}: schemaOf(format, schema)})
		for _, id := range [][]byte{framed(7), byGUID} {
			want(t, d, slices.Concat(id, indexes, payload), wanted)
			m := decode.Message{Value: payload, Header: headers(decode.SchemaHeader, slices.Concat(id, indexes))}
			if got := events(d, m); got != wanted || !fits(got, "amount=79.19…") {
				t.Errorf("%s with the id in a header: got %s", format, got)
			}
		}
	}
}

func TestARegistryOutageRejectsNothing(t *testing.T) {
	d, messages := orders(t, "avro")
	d.UseRegistry(registry(nil))
	want(t, d, messages[1], "retry: connection refused")
	d.UseRegistry(registry{{Number: 1}: schemaOf("avro", orderAvro), {Number: 2}: schemaOf("protobuf", orderProto),
		{Number: 3}: schemaOf("avro", "{")})
	want(t, d, messages[1], "amount=79.19…")
	want(t, d, framed(2, []byte{0}), "unknown_schema: …it is protobuf…")
	want(t, d, framed(3, []byte{0}), "unknown_schema: …")
	want(t, d, framed(4, []byte{0}), "unknown_schema: the registry has no schema 4")
}

func TestAvroSchemasEvolve(t *testing.T) {
	const old = `{"type": "record", "name": "E", "fields": [{"name": "u", "type": "int"},
		{"name": "t", "type": "long"}, {"name": "n", "type": "int"}]}`
	const next = `{"type": "record", "name": "E",
		"fields": [{"name": "plan", "type": "string"}, {"name": "total", "aliases": ["n"], "type": "double"},
		{"name": "t", "type": "string"}, {"name": "u", "type": "string"}]}`
	d := decoder(t, bare+"format: avro\nfields: {n: number, plan: {type: text, default: basic}}")
	d.UseRegistry(registry{{Number: 1}: schemaOf("avro", old), {Number: 2}: schemaOf("avro", next)})
	for range 2 {
		want(t, d, framed(1, avroBytes(t, old, map[string]any{"u": 42, "t": 20260301, "n": 3})),
			"n=3 plan=basic u=42 t=2026-03-01T00:00:00Z")
		want(t, d, framed(2, avroBytes(t, next, map[string]any{"u": "42", "t": "2026-03-01", "total": 3.5,
			"plan": "gold"})), "n=3.5 plan=gold u=42 t=2026-03-01T00:00:00Z")
	}
}

func TestLocalSchemas(t *testing.T) {
	_, messages := orders(t, "avro")
	d := decoder(t, orderFields+"format: avro\nschema: order.avsc", "order.avsc", orderAvro)
	want(t, d, messages[1][5:], "amount=79.19…")
	want(t, d, messages[1], "malformed: …give the registry")

	_, messages = orders(t, "protobuf")
	d = decoder(t, orderFields+"format: protobuf\nschema: order.proto\nmessage: Order", "order.proto", orderProto)
	want(t, d, messages[1][6:], "amount=79.19…")
	want(t, d, messages[1], "amount=79.19…")
}

func TestAvroWorkIsBounded(t *testing.T) {
	d := decoder(t, bare+"format: avro\nschema: e.avsc", "e.avsc", `{"type": "record", "name": "E", "fields": [
		{"name": "nulls", "type": {"type": "array", "items": "null"}}, {"name": "next", "type": ["null", "E"]}]}`)
	want(t, d, append(binary.AppendVarint(nil, 1<<60), 0, 0), "malformed: …")
	want(t, d, append([]byte{2, 0, 2}, bytes.Repeat([]byte{0, 2}, 100_000)...), "too_large: …nested…")
}

// The bytes are from the serializers of confluent-kafka 2.16 for Python, with the id as a prefix and in a header.
func TestBytesFromConfluentsSerializers(t *testing.T) {
	const avroSchema = `{"type": "record", "name": "E",
		"fields": [{"name": "u", "type": "long"}, {"name": "t", "type": {"type": "long", "logicalType": "timestamp-micros"}},
		{"name": "n", "type": ["null", {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}]}]}`
	const protoSchema = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
		message Shop { %s message Order { uint64 u = 1; google.protobuf.Timestamp t = 2; double n = 3; } }`
	const avroValue, protoValue = "828080fcb7b78db731a0e2dc88f1fca5060204fb1e",
		"08818080fedbdbc6db18120b08a09c90cd061080e59a771900000000000029c0"
	const descriptor = "CgtvcmRlci5wcm90bxofZ29vZ2xlL3Byb3RvYnVmL3RpbWVzdGFtcC5wcm90byKeAQoEU2hvcBIhCgZ" +
		"sYWJlbHMYASADKAsyES5TaG9wLkxhYmVsc0VudHJ5" +
		"Gi0KC0xhYmVsc0VudHJ5EgsKA2tleRgBIAEoCRINCgV2YWx1ZRgCIAEoCToCOAEaRAoFT3JkZXISCQoBdRgBIAEoBBIlCgF0G" +
		"AIgASgLMhouZ29vZ2xlLnBy" +
		"b3RvYnVmLlRpbWVzdGFtcBIJCgFuGAMgASgBYgZwcm90bzM="
	unhex := func(text string) []byte { data, _ := hex.DecodeString(text); return data }
	for _, c := range []struct{ format, schema, prefix, header, value string }{
		{"avro", avroSchema, "0000000001", "0171f8ab180e6f44ada837b0dac98f2e29", avroValue},
		{"protobuf", fmt.Sprintf(protoSchema, "map<string, string> labels = 1;"), "0000000002040002",
			"01360095d1032449d4882c3e63dc02bd04040002", protoValue},
		{"protobuf", fmt.Sprintf(protoSchema, "repeated LabelsEntry labels = 1; message LabelsEntry { option map_entry = "+
			"true; string key = 1; string value = 2; }"),
			"0000000002040002", "01360095d1032449d4882c3e63dc02bd04040002", protoValue},
		{"protobuf", descriptor, "0000000002040002", "01360095d1032449d4882c3e63dc02bd04040002", protoValue},
	} {
		const wanted = "n=-12.5 u=1780921717355446273 t=2026-03-01T10:00:00.25Z"
		d, schema := decoder(t, bare+"fields: {n: number}\nformat: "+c.format), schemaOf(c.format, c.schema)
		d.UseRegistry(registry{{Number: uint32(unhex(c.prefix)[4])}: schema, {GUID: [16]byte(unhex(c.header)[1:])}: schema})
		want(t, d, unhex(c.prefix+c.value), wanted)
		m := decode.Message{Value: unhex(c.value), Header: headers(decode.SchemaHeader, unhex(c.header))}
		if got := events(d, m); got != wanted {
			t.Errorf("%s with a header: got %s", c.format, got)
		}
	}
}

func avroFromJSON(t testing.TB, schema, record string) []byte {
	t.Helper()
	codec, err := goavro.NewCodec(schema)
	if err != nil {
		t.Fatal(err)
	}
	native, _, err := codec.NativeFromTextual([]byte(record))
	if err != nil {
		t.Fatal(err)
	}
	return avroBytes(t, schema, native.(map[string]any))
}
