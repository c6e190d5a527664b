package e2e_test

import (
	"bytes"
	endian "encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

type registeredSchema struct {
	Schema     string            `json:"schema"`
	SchemaType string            `json:"schemaType"`
	References []schemaReference `json:"references,omitempty"`
}

type schemaReference struct {
	Name    string `json:"name"`
	Subject string `json:"subject"`
	Version int    `json:"version"`
}

// registryStandIn holds one version of each subject.
type registryStandIn struct {
	mutex   sync.Mutex
	lastID  int
	schemas map[string]registeredSchema // by path
}

func (s *registryStandIn) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	schema, found := s.schemas[request.URL.Path]
	switch {
	case request.Method == http.MethodPost:
		_ = json.NewDecoder(request.Body).Decode(&schema) // an empty schema fails the test
		s.lastID++
		s.schemas[request.URL.Path+"/1"] = schema
		s.schemas[fmt.Sprint("/schemas/ids/", s.lastID)] = schema
		fmt.Fprintf(w, `{"id": %d}`, s.lastID)
	case found:
		_ = json.NewEncoder(w).Encode(schema)
	default:
		http.Error(w, `{"error_code": 40403}`, http.StatusNotFound)
	}
}

// registryURL is SHOAL_TEST_REGISTRY, or else a new stand-in's.
func (r *rig) registryURL() string {
	address := os.Getenv("SHOAL_TEST_REGISTRY")
	if address != "" {
		return address
	}
	server := httptest.NewServer(&registryStandIn{schemas: map[string]registeredSchema{}})
	r.Cleanup(server.Close)
	return server.URL
}

// registering has the tests take turns, as Apicurio's in-memory database fails writes that overlap.
var registering sync.Mutex

func (r *rig) register(registry, subject string, schema registeredSchema) (id uint32) {
	r.Helper()
	registering.Lock()
	defer registering.Unlock()
	body, err := json.Marshal(schema)
	r.ok(err)
	address := registry + "/subjects/" + url.PathEscape(subject) + "/versions"
	response, err := http.Post(address, "application/vnd.schemaregistry.v1+json", bytes.NewReader(body))
	r.ok(err)
	defer response.Body.Close()
	var answer struct {
		ID      uint32
		Message string
	}
	r.ok(json.NewDecoder(response.Body).Decode(&answer))
	if response.StatusCode != http.StatusOK {
		r.Fatalf("registering %s: %s: %s", subject, response.Status, answer.Message)
	}
	return answer.ID
}

const registeredShop = `
name: NAME
shards: 2
sources:
  orders: {topic: NAME, format: FORMAT, user: user, fields: {amount: {type: number, from: price.amount}}}
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
segmentations:
  tier: {method: bands, features: [spend], edges: [100], names: [small, large]}
`

// registeredFormat has an order's schema, which refers to a price's, and a later one with a field more.
type registeredFormat struct {
	name, priceName    string
	price, order       string
	laterOrder         string
	encode             func(r *rig, later bool, user string, amount float64) []byte
	readsWithoutSchema bool
}

const (
	avroPrice = `{"type": "record", "name": "Price", "namespace": "shop",
		"fields": [{"name": "amount", "type": "double"}]}`
	avroOrder = `{"type": "record", "name": "Order", "namespace": "shop", "fields": [%s
		{"name": "user", "type": "string"}, {"name": "price", "type": %s}]}`
	avroNote   = `{"name": "note", "type": "string", "default": ""},`
	protoOrder = `syntax = "proto3"; package shop; import "price.proto"; import "google/protobuf/timestamp.proto";
		%s message Order { string user = 1; Price price = 2; google.protobuf.Timestamp at = 3; }`
	jsonOrder = `{"type": "object", "properties": {%s "user": {"type": "string"}, "price": {"$ref": "price.json"}}}`
)

var registeredFormats = []registeredFormat{{
	name: "avro", priceName: "shop.Price", price: avroPrice,
	order:      fmt.Sprintf(avroOrder, "", `"shop.Price"`),
	laterOrder: fmt.Sprintf(avroOrder, avroNote, `"shop.Price"`),
	encode:     encodeAvroOrder,
}, {
	name: "protobuf", priceName: "price.proto",
	price:      `syntax = "proto3"; package shop; message Price { double amount = 1; }`,
	order:      fmt.Sprintf(protoOrder, ""),
	laterOrder: fmt.Sprintf(protoOrder, "message Refund { int64 cents = 1; }"),
	encode:     encodeProtobufOrder,
}, {
	name: "json", priceName: "price.json", readsWithoutSchema: true,
	price:      `{"type": "object", "properties": {"amount": {"type": "number"}}}`,
	order:      fmt.Sprintf(jsonOrder, ""),
	laterOrder: fmt.Sprintf(jsonOrder, `"note": {"type": "string"},`),
	encode: func(_ *rig, _ bool, user string, amount float64) []byte {
		return fmt.Appendf(nil, `{"user": %q, "price": {"amount": %v}}`, user, amount)
	},
}}

func encodeAvroOrder(r *rig, later bool, user string, amount float64) []byte {
	note := ""
	if later {
		note = avroNote
	}
	codec, err := goavro.NewCodec(fmt.Sprintf(avroOrder, note, avroPrice))
	r.ok(err)
	order := map[string]any{"note": "gift", "user": user, "price": map[string]any{"amount": amount}}
	encoded, err := codec.BinaryFromNative(nil, order)
	r.ok(err)
	return encoded
}

func encodeProtobufOrder(_ *rig, later bool, user string, amount float64) []byte {
	encoded := []byte{0} // the file's first message
	if later {
		encoded = []byte{2, 2} // in zigzag, a path of one step, to the second
	}
	price := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(amount))
	encoded = protowire.AppendString(protowire.AppendTag(encoded, 1, protowire.BytesType), user)
	return protowire.AppendBytes(protowire.AppendTag(encoded, 2, protowire.BytesType), price)
}

func framed(id uint32, body []byte) kafka.Message {
	return kafka.Message{Value: append(endian.BigEndian.AppendUint32([]byte{0}, id), body...)}
}

func TestRegistrySchemasWithReferencesAreReadFromKafka(t *testing.T) {
	for _, format := range registeredFormats {
		t.Run(format.name, func(t *testing.T) {
			r := newRig(t, strings.Replace(registeredShop, "FORMAT", format.name, 1))
			registry := r.registryURL()
			r.variables = append(r.variables, "SHOAL_SCHEMA_REGISTRY="+registry)
			want := r.sendRegistered(registry, format)
			r.run()
			r.wantSettled(want)
			r.wantChangesToMatch("out")
			letters := r.kcat("", "-C", "-e", "-t", topology.DeadLettersTopic(r.name), "-f", `%h\n`)
			if !format.readsWithoutSchema {
				r.wantPhrases(letters, "unknown_schema")
			}
			if strings.Count(letters, "\n") > 1 {
				t.Errorf("the dead letters are:\n%s", letters)
			}
			r.wantPhrases(r.shoal("init", "--topic", r.name), "price.amount")
		})
	}
}

// sendRegistered sends orders under both schemas, after one whose schema the registry lacks.
func (r *rig) sendRegistered(registry string, format registeredFormat) map[string]map[string]float64 {
	kind := strings.ToUpper(format.name)
	price := schemaReference{Name: format.priceName, Subject: r.name + "/price", Version: 1}
	r.register(registry, price.Subject, registeredSchema{Schema: format.price, SchemaType: kind})
	var ids []uint32
	for _, text := range []string{format.order, format.laterOrder} {
		ids = append(ids, r.register(registry, r.name+"-value", registeredSchema{text, kind, []schemaReference{price}}))
	}

	want := map[string]map[string]float64{}
	messages := []kafka.Message{framed(math.MaxInt32, format.encode(r, false, "stranger", 1))}
	if format.readsWithoutSchema {
		want["stranger"] = map[string]float64{"orders": 1, "spend": 1}
	}
	for i := range 100 {
		user := fmt.Sprint("u", i)
		messages = append(messages,
			framed(ids[0], format.encode(r, false, user, float64(i))),
			framed(ids[1], format.encode(r, true, user, 0.25)))
		want[user] = map[string]float64{"orders": 2, "spend": float64(i) + 0.25}
	}
	r.createSource(1)
	batch := kafka.Batch{Partition: kafka.Partition{Topic: r.name}, Messages: messages}
	r.ok(r.cluster().Produce(r.ctx, []kafka.Batch{batch}))
	return want
}
