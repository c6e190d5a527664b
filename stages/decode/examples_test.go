package decode_test

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"os"
	"testing"
	"time"

	"github.com/linkedin/goavro/v2"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

func exampleFile(t *testing.T, name string) []byte {
	t.Helper()
	text, err := os.ReadFile("../../examples/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.TrimSpace(text)
}

func exampleDecoder(t *testing.T, name string) *decode.Decoder {
	t.Helper()
	s, err := spec.Parse("../../examples/"+name, exampleFile(t, name), os.ReadFile)
	if err != nil {
		t.Fatal(err)
	}
	source, err := decode.Compile(s, s.Sources[0])
	if err != nil {
		t.Fatal(err)
	}
	return source.NewDecoder()
}

func TestDebeziumExample(t *testing.T) {
	d, changes := exampleDecoder(t, "debezium/spec.yaml"),
		bytes.Split(exampleFile(t, "debezium/changes.jsonl"), []byte("\n"))
	for i, wanted := range []string{
		"checkin=2026-02-01T00:00:00Z checkout=2026-02-04T00:00:00Z rooms=1 revenue=420 …guest_id=17 " +
			"booked_at=2026-01-05T09:30:00Z id=1",
		"…revenue=199.99 …id=2", "…revenue=560 nights=4 … id=1", "removed 2 of 18",
	} {
		want(t, d, changes[i], wanted)
	}
	transcript(t, d, `
		{"op": "d", "before": {"id": 2}, "after": null} => no_user: …REPLICA IDENTITY FULL)
		{"op": "t", "before": null, "after": null}      => bad_value: the table was truncated…
		{"schema": null, "payload": null}               => skipped
		{"id": 2, "guest_id": 18}                       => malformed: …not a Debezium change event…`)
}

const changes = bare + "id: id\nupdated: {from: source.lsn, type: number}\nenvelope: debezium\nfields: {price: " +
	"number}\n"

func TestDebeziumTakesScalesFromItsSchema(t *testing.T) {
	const event = `{"schema": {"fields": [{"field": "after",
		"fields": [{"field": "price", "parameters": {"scale": "%d"}}]}]},
		"payload": {"op": "c", "source": {"lsn": 9}, "after": {"id": 1, "u": 2, "t": 20485, "price": "%s"}}}`
	d := decoder(t, changes)
	want(t, d, fmt.Appendf(nil, event, 2, "/2o="), "price=-1.5 updated=9 u=2 t=2026-02-01T00:00:00Z id=1")
	want(t, d, fmt.Appendf(nil, event, 3, "1234"), "price=-2658.824 …") // base64, though it looks like a number
	transcript(t, d, `
		{"op": "r", "source": {"lsn": 9}, "after": {"id": 1, "u": 2, "t": 20485, "price": {"scale": 1, "value": "AKQQ"}}}
			=> price=4200 …
		{"op": "r", "source": {"lsn": 9}, "after": {"id": 1, "u": 2, "t": 20485, "price": "AKQQ"}} => bad_value: …scale…`)
}

func TestDebeziumInAvro(t *testing.T) {
	const schema = `{"type": "record", "name": "Envelope", "fields": [
		{"name": "before", "type": ["null", {"type": "record", "name": "Row",
			"fields": [{"name": "id", "type": "int"}, {"name": "u", "type": "string"},
			{"name": "t", "type": {"type": "long", "connect.name": "io.debezium.time.MicroTimestamp"}},
			{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 30, "scale": 2}}]}]},
		{"name": "after", "type": ["null", "Row"]},
		{"name": "source", "type": {"type": "record", "name": "Source", "fields": [{"name": "lsn", "type": "long"}]}},
			{"name": "op", "type": "string"}]}`
	d := decoder(t, changes+"format: avro")
	d.UseRegistry(registry{{Number: 1}: schemaOf("avro", schema)})
	row := goavro.Union("Row", map[string]any{"id": 1, "u": "a",
		"t": time.Date(2026, 1, 5, 9, 30, 0, 0, time.UTC).UnixMicro(), "price": big.NewRat(-1<<62, 1)})
	event := func(op string, before, after any) []byte {
		return framed(1, avroBytes(t, schema, map[string]any{"op": op, "before": before, "after": after,
			"source": map[string]any{"lsn": 9}}))
	}
	want(t, d, event("c", nil, row), "price=-4.611686018427388e+18 updated=9 u=a t=2026-01-05T09:30:00Z id=1")
	want(t, d, event("d", row, nil), "removed 1 of a")
}

func TestGoflow2Examples(t *testing.T) {
	text, binaryFlows := exampleDecoder(t, "goflow2/spec.yaml"), exampleDecoder(t, "goflow2/protobuf.yaml")
	flows := bytes.Split(exampleFile(t, "goflow2/flows.jsonl"), []byte("\n"))
	for i, wanted := range []string{
		"app=video bytes=1200 seconds=30 …user=100.64.0.7 …", "app=music bytes=1.5e+06 …user=100.64.0.7 …",
		"app=other bytes=90000 …user=2001:db8:100::2a …", "filtered",
	} {
		want(t, text, flows[i], wanted)
		message := flowAsProtobuf(t, flows[i])
		want(t, binaryFlows, append(binary.AppendUvarint(nil, uint64(len(message))), message...), outcome(text, flows[i]))
		want(t, binaryFlows, message, "malformed: …length_prefixed…")
	}
}

func flowAsProtobuf(t *testing.T, line []byte) []byte {
	var flow map[string]json.RawMessage
	if err := json.Unmarshal(line, &flow); err != nil {
		t.Fatal(err)
	}
	address := func(key string) string {
		return base64.StdEncoding.EncodeToString(netip.MustParseAddr(string(bytes.Trim(flow[key], `"`))).AsSlice())
	}
	return protoBytes(t, string(exampleFile(t, "goflow2/flow.proto")), "FlowMessage", fmt.Sprintf(
		`{"src_addr": %q, "dst_addr": %q, "bytes": "%s", "sampling_rate": "%s", 
		"time_flow_start_ns": "%s", "time_flow_end_ns": "%s"}`,
		address("src_addr"), address("dst_addr"), flow["bytes"], flow["sampling_rate"], flow["time_flow_start_ns"],
		flow["time_flow_end_ns"]))
}
