package decode_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"shoal/stages/decode"
)

// withSchema wraps a row, of which column v has the given declaration, as Kafka Connect's JSON converter does.
func withSchema(declared, value string, inEnvelope bool) []byte {
	schema := fmt.Sprintf(`{"type": "struct", "field": "after", "fields": [{"field": "v", %s}]}`, declared)
	row := fmt.Sprintf(`{"id": 1, "u": "a", "t": "2026-01-01", "v": %s}`, value)
	if inEnvelope {
		schema, row = `{"type": "struct", "fields": [`+schema+"]}", `{"op": "c", "after": `+row+"}"
	}
	return fmt.Appendf(nil, `{"schema": %s, "payload": %s}`, schema, row)
}

func TestConnectsSchemaDecidesWhatAValueIs(t *testing.T) {
	const (
		decimal = `"type": "bytes", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}`
		millis  = `"type": "int64", "name": "io.debezium.time.Timestamp"`
	)
	for _, c := range []struct{ field, declared, value, wanted string }{
		{"number, scale: 2", `"type": "string"`, `"1500"`, "v=1500 …"},
		{"number", `"type": "string", "parameters": {"scale": "2"}`, `"1500"`, "v=1500 …"},
		{"number", decimal, `"1500"`, "v=-26467.32 …"},
		{"number", decimal, `15.5`, "v=15.5 …"},
		{"time", millis, "70000000000", "v=1972-03-21T04:26:40Z …"},
		{"time", `"type": "int64", "name": "io.debezium.time.MicroTimestamp"`, "70000000000000", "v=1972-03-21T04:26:40Z …"},
		{"time", `"type": "int32", "name": "io.debezium.time.Date"`, "20485", "v=2026-02-01T00:00:00Z …"},
		{"time, optional: true", millis, "9223372036825200000", "u=a …"},
	} {
		for _, envelope := range []string{"", "envelope: debezium"} {
			d := decoder(t, bare+"id: id\nfields: {v: {type: "+c.field+"}}\n"+envelope)
			want(t, d, withSchema(c.declared, c.value, envelope != ""), c.wanted)
		}
	}
	spelledOut := decoder(t, "user: payload.u\ntime: payload.t\nfields: {v: {type: number, from: payload.v}}")
	want(t, spelledOut, withSchema(decimal, `"AKQQ"`, false), "v=420 …")
	transcript(t, decoder(t, bare), `{"u": "a", "t": 1, "schema": {"v": 2}, "payload": {"u": "b"}} => u=a …`)
}

func TestWithNoSchemaAChangeIsNeverMisread(t *testing.T) {
	d := decoder(t, bare+`id: id
envelope: debezium
fields: {n: {type: number, scale: 2, default: 0}, due: {type: time, optional: true}, s: {type: text, default: x}}`)
	for member, wanted := range map[string]string{
		`"n": "AKQQ"`:                         "n=420 …",
		`"n": "15.25"`:                        "n=15.25 …",
		`"n": "1500"`:                         "bad_value: …decimal.handling.mode…",
		`"due": 70000000000`:                  "bad_time: …layout…",
		`"due": 253402214400000`:              "… due=9999-12-31T00:00:00Z …",
		`"due": 9223372036825200000`:          "n=0 s=x …",
		`"due": "-infinity"`:                  "n=0 s=x …",
		`"s": "__debezium_unavailable_value"`: "bad_value: …REPLICA IDENTITY FULL)",
	} {
		want(t, d, []byte(`{"op": "u", "after": {"id": 1, "u": 2, "t": 20485, `+member+"}}"), wanted)
	}
	transcript(t, d, `
		{"op": "d", "before": {"id": 1, "u": 0, "t": 0, "n": "AA==", "s": ""}} => no_user: …REPLICA IDENTITY FULL)
		{"op": "d", "before": {"id": 1, "u": 0, "t": 20485}}                   => removed 1 of 0`)
	unchanged := `{"op": "u", "before": {"id": 1, "u": 2, "s": "long"},
		"after": {"id": 1, "u": 2, "t": 20485, "s": "__debezium_unavailable_value"}}`
	want(t, d, []byte(unchanged), "n=0 s=long u=2 t=2026-02-01T00:00:00Z id=1")
}

func TestAnUpdateTakesARowFromItsFormerUser(t *testing.T) {
	d := decoder(t, "user: {from: u, optional: true}\ntime: t\nid: id\nenvelope: debezium")
	const after = `"after": {"id": 1, "u": "bo", "t": 0}`
	transcript(t, d, strings.ReplaceAll(`
		{"op": "u", "before": {"id": 1, "u": "ana"}, AFTER}              => u=bo … id=1 + removed 1 of ana
		{"op": "u", "before": {"id": 1, "u": "bo"}, AFTER}               => u=bo t=1970-01-01T00:00:00Z id=1
		{"op": "u", "before": {"id": 1, "u": 0, "t": 0}, AFTER}          => u=bo t=1970-01-01T00:00:00Z id=1
		{"op": "u", "before": null, AFTER}                               => u=bo t=1970-01-01T00:00:00Z id=1
		{"op": "u", "before": {"id": 1, "u": "ana"}, "after": {"t": 0, "id": 1}} => removed 1 of ana`, "AFTER", after))
}

func TestUnwrappedDeletes(t *testing.T) {
	const row = `{"u": "a", "t": 1, "id": 7, "__deleted": %q}`
	want(t, decoder(t, bare+"id: id"), fmt.Appendf(nil, row, "true"), "removed 7 of a")
	want(t, decoder(t, bare+"id: id"), fmt.Appendf(nil, row, "false"), "u=a …")
	want(t, decoder(t, bare), fmt.Appendf(nil, row, "true"), "bad_value: …give the source an `id`…")
}

const constant = "user: {value: u}\ntime: {value: 2026-01-01}\n"

func TestAvrosDeclaredTypes(t *testing.T) {
	long := func(n int64) []byte { return binary.AppendVarint(nil, n) }
	variable := `{"type": "record", "name": "VariableScaleDecimal",
		"fields": [{"name": "scale", "type": "int"}, {"name": "value", "type": "bytes"}]}`
	for _, c := range []struct {
		field, declared string
		value           []byte
		wanted          string
	}{
		{"text", `["string", "null"], "default": null`, []byte("\x00\x02x"), "x"},
		{"number", `"int", "default": "none"`, long(3), "3"},
		{"number", `"float"`, binary.LittleEndian.AppendUint32(nil, math.Float32bits(0.1)), "0.1"},
		{"number", `{"type": "bytes", "logicalType": "big-decimal"}`, []byte("\x08\x04\x04\xd2\x04"), "12.34"},
		{"number", variable, []byte("\x04\x04\x04\xd2"), "12.34"},
		{"number, scale: 2", `"string"`, []byte("\x081500"), "1500"},
		{"time", `{"type": "long", "connect.name": "io.debezium.time.Timestamp"}`, long(7e10), "1972-03-21T04:26:40Z"},
		{"time", `{"type": "int", "connect.name": "io.debezium.time.Date"}`, long(20485), "2026-02-01T00:00:00Z"},
		{
			"text", `{"type": "fixed", "name": "id", "size": 16, "logicalType": "uuid"}`, []byte("0123456789abcdef"),
			"30313233-3435-3637-3839-616263646566",
		},
	} {
		schema := `{"type": "record", "name": "año", "namespace": "my-db.public",
			"fields": [{"name": "año-1", "type": ` + c.declared + "}]}"
		d := decoder(t, constant+"format: avro\nfields: {v: {from: año-1, type: "+c.field+"}}")
		d.UseRegistry(registry{{Number: 1}: schemaOf("avro", schema)})
		want(t, d, framed(1, c.value), "v="+c.wanted+" …")
	}
}

func TestProtobufsDeclaredTypes(t *testing.T) {
	const written = `syntax = "proto3"; import "google/protobuf/struct.proto"; import "google/protobuf/duration.proto";
		message E { Money price = 1; google.protobuf.Struct extra = 2; google.protobuf.Duration watched = 3;
			map<string, string> labels = 4; }
		message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`
	registered := strings.NewReplacer(
		"message E { Money", `import "google/type/money.proto"; import "google/type/datetime.proto";
			message E { google.type.Money`,
		"map<string, string> labels = 4;", `repeated LabelsEntry labels = 4;
			message LabelsEntry { option map_entry = true; string key = 1; string value = 2; }`,
	).Replace(written)
	d := decoder(t, constant+`format: protobuf
fields:
  price: number
  currency: {type: text, from: price.currency_code}
  deep: {type: number, from: "extra.a.b[*]"}
  nothing: {type: text, from: extra.none, optional: true}
  watched: duration
  label: {type: text, from: labels.k}`)
	d.UseRegistry(registry{{Number: 1}: schemaOf("protobuf", registered)})
	value := protoBytes(t, written, "E", `{"price": {"currency_code": "EUR", "units": 19, "nanos": 990000000},
		"extra": {"a": {"b": [1, 2.5]}, "none": null}, "watched": "90.5s", "labels": {"k": "v"}}`)
	want(t, d, framed(1, []byte{0}, value), "price=19.99 currency=EUR deep=3.5 watched=90.5 label=v …")
}

func TestEveryGoogleTypeCanBeImported(t *testing.T) {
	schema := `syntax = "proto3"; message E { int32 n = 1; }`
	for name := range strings.FieldsSeq(`calendar_period color date datetime dayofweek decimal expr fraction interval
		latlng localized_text money month phone_number postal_address quaternion timeofday`) {
		schema += ` import "google/type/` + name + `.proto";`
	}
	d := decoder(t, constant+"format: protobuf\nschema: e.proto\nfields: {n: number}", "e.proto", schema)
	want(t, d, []byte{8, 3}, "n=3 …")
}

func TestExploringFindsTheSameValuesInEveryFormat(t *testing.T) {
	explorer := decode.NewExplorer(registry{
		{Number: 1}: schemaOf("avro", listAvro), {Number: 2}: schemaOf("protobuf", listProto),
	})
	for format, value := range map[string][]byte{
		"json":     []byte(listJSON),
		"avro":     framed(1, avroFromJSON(t, listAvro, listJSON)),
		"protobuf": framed(2, []byte{0}, protoBytes(t, listProto, "E", listJSON)),
	} {
		var found []string
		got, err := explorer.Explore(&decode.Message{Key: []byte("k"), Value: value}, func(path string, text []byte) {
			found = append(found, path+"="+string(text))
		})
		for _, wanted := range []string{"u=a", "lines.0.price=5", "$key=k"} {
			if got != format || err != nil || !slices.Contains(found, wanted) {
				t.Errorf("%s: got %s, %q, %v", format, got, found, err)
			}
		}
	}
}

// FuzzPaths looks for a crash in paths, lists, keys and change events, and for a record that would block its partition.
func FuzzPaths(f *testing.F) {
	f.Add("lines[*].sizes[0]", "lines", []byte(`{"id": 1}`), []byte(listJSON))
	f.Add("$key.a[k=v].b", "", framed(1, []byte{2, 'a'}), withSchema(`"type": "string"`, `"[1]"`, true))
	f.Add("a.b", "a", []byte("k"), []byte(`{"op": "u", "before": {"u": 1, "a": [{"b": 1}]},
		"after": {"u": 2, "a": [{}]}}`))
	f.Fuzz(func(t *testing.T, path, each string, key, value []byte) {
		for _, options := range []string{"id: u", "id: u\nenvelope: debezium", "kind: profile"} {
			source, err := compile(fmt.Sprintf("user: u\neach: %q\n%s\nfields: {n: {type: number, from: %q, default: 0}, "+
				"s: {split: '|', from: %[3]q, optional: true}}", each, options, path))
			if err != nil {
				return
			}
			d := source.NewDecoder()
			d.UseRegistry(registry{{Number: 1}: schemaOf("avro", `"string"`)})
			m := decode.Message{Key: key, Value: value, Timestamp: 1}
			if first, again := events(d, m), events(d, m); first != again || fits(first, "retry…") {
				t.Fatalf("got %s, then %s", first, again)
			}
		}
		decode.Flatten(value, func(string, []byte) {})
	})
}
