package pipeline_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/linkedin/goavro/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v3"

	"shoal/internal/registry"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
)

const schemaFolder = "../docs/schemas/"

type documentedMessage struct{ Headers, Payload map[string]string }

// fitsSchema also demands that the schema describes every property, which it does not demand of consumers' data.
func (r *rig) fitsSchema(compiler *jsonschema.Compiler, file string, value any) {
	r.Helper()
	schema, err := compiler.Compile(schemaFolder + file)
	r.ok(err)
	r.ok(schema.Validate(value))
	for property := range value.(map[string]any) {
		if schema.Properties[property] == nil {
			r.Fatalf("%s does not describe %q", file, property)
		}
	}
}

func (r *rig) fitsMessage(compiler *jsonschema.Compiler, m documentedMessage, record *kgo.Record) {
	r.Helper()
	if file := m.Headers["$ref"]; file != "" {
		headers := map[string]any{}
		for _, header := range record.Headers {
			headers[header.Key] = string(header.Value)
		}
		r.fitsSchema(compiler, file, headers)
	}
	if file := m.Payload["$ref"]; file != "" {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(record.Value))
		r.ok(err)
		r.fitsSchema(compiler, file, value)
	}
}

func TestOutputFitsTheAsyncAPIDocument(t *testing.T) {
	r := newRig(t)
	r.send(append(r.shoppers(60, 600), r.raw(0, "not JSON"), r.raw(0, `{"amount": 1}`))...)
	r.serve()
	r.wait()
	r.send(r.order("u0", start, 5000))
	r.wait()
	r.forget("u1")
	r.wait()

	var document struct {
		Channels map[string]struct {
			Address  string
			Messages map[string]documentedMessage
		}
	}
	text, err := os.ReadFile(schemaFolder + "asyncapi.yaml")
	r.ok(err)
	r.ok(yaml.Unmarshal(text, &document))
	compiler, checked := jsonschema.NewCompiler(), map[string]int{}
	for _, channel := range document.Channels {
		for _, record := range r.read(strings.Replace(channel.Address, "{name}", r.name, 1)) {
			for name, message := range channel.Messages {
				if (record.Value == nil) == (message.Payload["type"] == "null") {
					r.fitsMessage(compiler, message, record)
					checked[name]++
				}
			}
		}
	}
	if checked["change"] < 62 || checked["tombstone"] < 1 || checked["announcement"] < 3 || checked["deadLetter"] != 2 {
		t.Errorf("checked only %v", checked)
	}
}

func TestARegistryOutagePausesAndRejectsNothing(t *testing.T) {
	const schema = `{"type": "record", "name": "Order", "fields": [
		{"name": "user", "type": "string"}, {"name": "at", "type": "long"}, {"name": "amount", "type": "double"}]}`
	var refusals atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if refusals.Add(1) <= 3 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintf(w, `{"schema": %q}`, schema)
	}))
	t.Cleanup(server.Close)
	r := newRig(t, "user: user,", "format: avro, user: user,")
	var err error
	r.Registry, err = registry.New(r.ctx, registry.Config{URL: server.URL})
	r.ok(err)
	codec, err := goavro.NewCodec(schema)
	r.ok(err)
	for i := range 60 {
		user, amount, id := fmt.Sprint("u", i%20), float64(i), []byte{0, 0, 0, 0, 7}
		record := r.order(user, start, amount)
		if i%2 == 0 {
			record.Headers, id = []kgo.RecordHeader{{Key: decode.SchemaHeader, Value: id}}, nil
		}
		record.Value, err = codec.BinaryFromNative(
			id,
			map[string]any{"user": user, "at": start.UnixMilli(), "amount": amount},
		)
		r.ok(err)
		r.send(record)
	}
	r.serve()
	r.settle()
	if letters := r.read(topology.DeadLettersTopic(r.name)); len(letters) > 0 || refusals.Load() <= 3 {
		t.Errorf("%d dead letters after %d requests", len(letters), refusals.Load())
	}
}
