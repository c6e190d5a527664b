package decode_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

func Example() {
	s, _ := spec.Parse("shop.yaml", []byte(`
name: shop
sources:
  orders: {user: $key, each: lines, fields: {price: number}}
features:
  spend: {op: sum, of: price}`), nil)
	source, _ := decode.Compile(s, s.Sources[0])
	order := decode.Message{Key: []byte("ana"), Value: []byte(`{"lines": [{"price": 5}, {"price": 7.5}]}`), Timestamp: 1}
	records, _ := source.NewDecoder().Decode(&order, latest)
	for _, r := range records {
		fmt.Println(string(r.User), r.Env.Values[0].Number)
	}
	// Output:
	// ana 5
	// ana 7.5
}

func wantEvents(t *testing.T, d *decode.Decoder, m decode.Message, wanted string) {
	t.Helper()
	if got := events(d, m); !fits(got, wanted) {
		t.Errorf("key %q, value %q\n got %s\nwant %s", m.Key, m.Value, got, wanted)
	}
}

func TestKeysHeadersAndTimestamps(t *testing.T) {
	d := decoder(t, "user: $key\nfields: {shop: {type: text, from: $header.shop.id, default: none}}")
	d.UseRegistry(registry{{Number: 3}: schemaOf("avro", `"string"`)})
	for key, wanted := range map[string]string{
		"007":   "shop=lisbon user=007 time=1970-01-01T00:00:05Z",
		`"ana"`: "… user=ana …",
		`{"schema": {"type": "string"}, "payload": "ana"}`: "… user=ana …",
		string(binary.BigEndian.AppendUint64(nil, 17850)):  "… user=17850 …",
		string(binary.BigEndian.AppendUint32(nil, 17850)):  "… user=17850 …",
		string(framed(3, []byte("\x04al"))):                "… user=al …",
		string(framed(4, []byte("\x06ana"))):               "unknown_schema: in the key…",
		`{"id": 1}`:                                        "bad_value: …object…",
		"":                                                 "no_user: …",
	} {
		header := headers("shop.id", []byte("lisbon"))
		wantEvents(t, d, decode.Message{Key: []byte(key), Value: []byte("{}"), Timestamp: 5e6, Header: header}, wanted)
	}

	const keySchema = `{"type": "record", "name": "Key", "fields": [{"name": "id", "type": "long"}]}`
	d = decoder(t, "user: $key.id\nformat: csv\ncolumns: [n]\nfields: {n: number}")
	d.UseRegistry(registry{{Number: 3}: schemaOf("avro", keySchema)})
	inAvro := framed(3, avroBytes(t, keySchema, map[string]any{"id": 42}))
	for _, key := range []string{`{"id": 42}`, `{"schema": {}, "payload": {"id": 42}}`, string(inAvro)} {
		wantEvents(t, d, decode.Message{Key: []byte(key), Value: []byte("3"), Timestamp: 5e6}, "n=3 user=42 …")
	}
	wantEvents(t, d, decode.Message{Key: inAvro, Value: []byte("3")}, "missing_field: …name the source's `time`")
}

func TestTombstonesAndNullsClearAProfile(t *testing.T) {
	d := decoder(t, "kind: profile\nuser: id\nfields: {plan: text}\nwhere: plan != 'closed'")
	transcript(t, d, `
		{"id": 1, "plan": "gold"}   => plan=gold id=1
		{"id": 1, "plan": "closed"} => removed  of 1`)
	transcript(t, decoder(t, "kind: profile\nuser: id\nfields: {plan: text}"), `{"id": 1, "plan": null} => id=1`)
	for _, key := range []string{"1", `{"id": 1}`} {
		for _, value := range []string{"", "null", `{"schema": null, "payload": null}`} {
			wantEvents(t, d, decode.Message{Key: []byte(key), Value: []byte(value)}, "removed  of 1")
		}
	}
	tombstone := decode.Message{Key: []byte(`{"u": "a", "n": 7}`)}
	wantEvents(t, decoder(t, "user: $key.u\nid: $key.n"), tombstone, "removed 7 of a")
	wantEvents(t, decoder(t, "user: u\nid: n"), tombstone, "skipped")
}

const listFields = bare + `
fields:
  engaged: {type: number, from: "params[key=engaged].value", optional: true}
  total: {type: number, from: "lines[*].price"}
  skus: {type: text, from: "lines[*].sku"}
  sizes: {type: number, from: "lines[*].sizes[*]", optional: true}
  second: {type: text, from: "lines[1].sku"}
  inner: {type: number, from: extra.a.b}
`

const (
	listJSON = `{"u": "a", "t": 1, "params": [{"value": 1, "key": "x"}, {"value": 9, "key": "engaged"}],
		"lines": [{"sku": "p|q", "price": 5, "sizes": [1, 2]}, {"sku": "r", "price": 7.5, "sizes": [4]}],
		"extra": "{\"a\": {\"b\": 3}}"}`
	listAvro = `{"type": "record", "name": "E", "fields": [{"name": "u", "type": "string"}, {"name": "t", "type": "long"},
		{"name": "params", "type": {"type": "array", "items": {"type": "record", "name": "P", "fields": [
			{"name": "key", "type": "string"}, {"name": "value", "type": "int"}]}}},
		{"name": "lines", "type": {"type": "array", "items": {"type": "record", "name": "L", "fields": [
			{"name": "sku", "type": "string"}, {"name": "price", "type": "double"},
			{"name": "sizes", "type": {"type": "array", "items": "int"}}]}}},
		{"name": "extra", "type": "string"}]}`
	listProto = `syntax = "proto3"; message E { string u = 1; int64 t = 2; repeated P params = 3; repeated L lines = 4;
		string extra = 5; } message P { string key = 1; int32 value = 2; }
		message L { string sku = 1; double price = 2; repeated int32 sizes = 3; }`
	listCSV = `a,1,"[{""key"":""engaged"",""value"":9}]","[{""sku"":""p|q"",""price"":5,""sizes"":[1,2]},` +
		`{""sku"":""r"",""price"":7.5,""sizes"":[4]}]","{""a"":{""b"":3}}"`
)

// inEveryFormat checks one record with lists in it, as each format writes it.
func inEveryFormat(t *testing.T, body, wanted string) {
	t.Helper()
	for format, value := range map[string][]byte{
		"json":     []byte(listJSON),
		"csv":      []byte(listCSV),
		"avro":     framed(1, avroFromJSON(t, listAvro, listJSON)),
		"protobuf": framed(2, []byte{0}, protoBytes(t, listProto, "E", listJSON)),
	} {
		d := decoder(t, body+"\ncolumns: [u, t, params, lines, extra]\nformat: "+format)
		d.UseRegistry(registry{{Number: 1}: schemaOf("avro", listAvro), {Number: 2}: schemaOf("protobuf", listProto)})
		want(t, d, value, wanted)
		want(t, d, value, wanted)
		if n := testing.AllocsPerRun(20, func() { _, _ = d.Message(value, latest) }); n > 0 {
			t.Errorf("%s allocates %v times a record", format, n)
		}
	}
}

func TestPathsIntoListsAndIntoText(t *testing.T) {
	inEveryFormat(t, listFields, "engaged=9 total=12.5 skus=p|q¦r sizes=7 second=r inner=3 u=a …")
	transcript(t, decoder(t, bare+`fields: {n: {type: number, from: "a[*].n"}, b: {type: text, from: b.c, default: x}}`), `
		{"u": "a", "t": 1, "a": [{"n": "1.5"}, {}, {"n": null}, {"n": 2}]} => n=3.5 b=x …
		{"u": "a", "t": 1, "a": [{"n": 1}], "a": [{"n": 2}], "b": "[no]"}  => n=2 b=x …
		{"u": "a", "t": 1, "a": [{"n": 1}, {"n": "lots"}]}                 => bad_value: …
		{"u": "a", "t": 1, "a": []}                                        => missing_field: …
		{"u": "a", "t": 1, "a": [{"n": 1}], "b": "{\"c\": \"cut"}          => malformed: …not valid JSON`)
}

func TestEachEntryIsAnEvent(t *testing.T) {
	for _, path := range []string{"price", "lines.price", "lines[*].price"} {
		body := bare + fmt.Sprintf("each: lines\nfields: {v: {type: number, from: %q}}", path)
		inEveryFormat(t, body, "v=5 u=a t=1970-01-01T00:00:01Z + v=7.5 u=a t=1970-01-01T00:00:01Z")
	}
	d := decoder(t, bare+`each: lines
where: total != 0
fields: {total: {type: number, default: 1}, all: {type: number, from: $.total}}`)
	transcript(t, d, `
		{"u": "a", "t": 1, "total": 9, "lines": [{"total": 2}, {"total": 0}, {}]} => total=2 all=9 … + total=1 all=9 …
		{"u": "a", "t": 1, "total": 9, "lines": [{"total": 2}, {"total": "x"}]}   => bad_value: …in entry 2
		{"u": "a", "t": 1, "total": 9, "lines": []}                               => filtered
		{"u": "a", "t": 1, "total": 9, "lines": {"total": 2}}                     => bad_value: …not a list`)
	many := `{"u": "a", "t": 1, "total": 9, "lines": [` + strings.Repeat("{},", decode.MaxEntries) + "{}]}"
	want(t, d, []byte(many), "too_large: lines has 5001 entries…")
}

func TestMoneyDurationsAndSpaces(t *testing.T) {
	d := decoder(t, bare+"fields: {n: {currency: $, default: 0}, d: {type: duration, default: 0}, s: {type: text, "+
		"default: x}}")
	for member, wanted := range map[string]string{
		`"n": "$1,357.84"`: "n=1357.84 …",
		`"n": "-$5"`:       "n=-5 …",
		`"n": "($5.10)"`:   "n=-5.1 …",
		`"n": "$1,357"`:    "bad_value: …decimal…",
		`"n": "€5"`:        "bad_value: …its currency is $…",
		`"d": "00:54:40"`:  "… d=3280 …",
		`"d": "PT54M40S"`:  "… d=3280 …",
		`"d": 3280`:        "… d=3280 …",
		`"d": "54:40"`:     "bad_value: …",
		`"s": " web\t"`:    "… s=web u=a …",
		`"s": "  "`:        "… s=x u=a …",
	} {
		want(t, d, []byte(`{"u": " a", "t": 1, `+member+"}"), wanted)
	}
	transcript(t, decoder(t, bare+"fields: {n: number}"), `
		{"u": "a", "t": 1, "n": "5 €"}                     => bad_value: …currency: "€"…
		{"u": "a", "n": 1, "t": [2025, 1, 2, 15, 22]}      => … t=2025-01-02T15:22:00Z
		{"u": "a", "n": 1, "t": [2025,1,5,13,5,48,783706186]} => … t=2025-01-05T13:05:48.783706Z
		{"u": "a", "n": 1, "t": [2025, 13, 2]}             => bad_value: …`)
}
