package decode_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/linkedin/goavro/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"shoal/stages/decode"
)

const orderFields = `
user: user_id
time: at
fields: {amount: number, quantity: number, channel: text, item: text, country: text, discount: number}
`

const orderAvro = `{"type": "record", "name": "Order", "fields": [
	{"name": "user_id", "type": "string"}, {"name": "at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
	{"name": "amount", "type": "double"}, {"name": "quantity", "type": "int"}, {"name": "channel", "type": "string"},
	{"name": "item", "type": "string"}, {"name": "country", "type": "string"}, {"name": "discount", "type": "double"}]}`

const orderProto = `syntax = "proto3"; import "google/protobuf/timestamp.proto";
	message Order { string user_id = 1; google.protobuf.Timestamp at = 2; double amount = 3; int32 quantity = 4;
	string channel = 5; string item = 6; string country = 7; double discount = 8; }`

// orders returns a decoder and the same varied orders in one format. As JSON, each has about 160 bytes.
func orders(t testing.TB, format string) (*decode.Decoder, [][]byte) {
	d := decoder(t, orderFields+"format: "+format+"\ncolumns: [user_id, at, amount, quantity, channel, item, country, "+
		"discount]")
	d.UseRegistry(registry{{Number: 1}: schemaOf(format,
		map[string]string{"avro": orderAvro, "protobuf": orderProto}[format])})
	messages := make([][]byte, 256)
	for i := range messages {
		at := time.Unix(1767225600+int64(i)*7919, int64(i)*1e6).UTC()
		user, item := fmt.Sprint("user-", i*7919), fmt.Sprint("sku-", 100000+i*31)
		amount, quantity := float64(i*7919%50000)/100, i%12+1
		channel := []string{"web", "store", "mobile"}[i%3]
		messages[i] = fmt.Appendf(nil, `{"user_id":%q,"at":%q,"amount":%v,"quantity":%d,"channel":%q,`+
			`"item":%q,"country":"Portugal","discount":0.15}`,
			user, at.Format("2006-01-02T15:04:05.000Z"), amount, quantity, channel, item)
		switch format {
		case "csv":
			messages[i] = fmt.Appendf(nil, "%s,%s,%v,%d,%s,%s,Portugal,0.15", user, at.Format(time.RFC3339Nano), amount,
				quantity, channel, item)
		case "avro":
			messages[i] = framed(1, avroBytes(t, orderAvro, map[string]any{
				"user_id": user, "at": at, "amount": amount, "quantity": quantity, "channel": channel, "item": item,
				"country": "Portugal", "discount": 0.15,
			}))
		case "protobuf":
			messages[i] = framed(1, []byte{0}, protoBytes(t, orderProto, "Order", string(messages[i])))
		}
	}
	return d, messages
}

var formats = []string{"json", "csv", "avro", "protobuf"}

func TestFormatsAgreeWithoutAllocating(t *testing.T) {
	reference, texts := orders(t, "json")
	for _, format := range formats {
		d, messages := orders(t, format)
		for i, message := range messages {
			want(t, d, message, outcome(reference, texts[i]))
		}
		want(t, d, messages[1], "amount=79.19 quantity=2 channel=store item=sku-100031 country=Portugal discount=0.15 "+
			"user_id=user-7919 at=2026-01-01T02:11:59.001Z")
		if n := testing.AllocsPerRun(100, func() { _, _ = d.Message(messages[1], latest) }); n > 0 {
			t.Errorf("%s allocates %v times a record", format, n)
		}
	}
}

func BenchmarkMessage(b *testing.B) {
	for _, format := range formats {
		d, messages := orders(b, format)
		b.Run(format, func(b *testing.B) {
			var m decode.Message
			for i := range b.N {
				m.Value = messages[i%256]
				if _, err := d.Decode(&m, latest); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(messages[100])), "bytes/record")
		})
	}
}

// BenchmarkLibrary times the libraries' readers for a schema that is known only at run time, on the same records.
// They only decode, where BenchmarkMessage also gives each value its field's type and checks it.
func BenchmarkLibrary(b *testing.B) {
	_, inAvro := orders(b, "avro")
	_, inProtobuf := orders(b, "protobuf")
	schema, codec := avro.MustParse(orderAvro), must(goavro.NewCodec(orderAvro))
	record, message := map[string]any{}, dynamicpb.NewMessage(protoDescriptor(b, orderProto, "Order"))
	for name, read := range map[string]func(i int) error{
		"hamba":     func(i int) error { return avro.Unmarshal(schema, inAvro[i][5:], &record) },
		"dynamicpb": func(i int) error { return proto.Unmarshal(inProtobuf[i][6:], message) },
		"goavro": func(i int) error {
			_, _, err := codec.NativeFromBinary(inAvro[i][5:])
			return err
		},
	} {
		b.Run(name, func(b *testing.B) {
			for i := range b.N {
				if err := read(i % 256); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// FuzzBinary looks for a crash in the formats whose bytes cannot be checked by eye.
func FuzzBinary(f *testing.F) {
	var decoders []*decode.Decoder
	for _, format := range formats[1:] {
		d, messages := orders(f, format)
		decoders = append(decoders, d)
		f.Add(messages[1])
	}
	for _, format := range formats[2:] {
		d, message := richRecord(f, format)
		decoders = append(decoders, d)
		f.Add(message)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		for _, d := range decoders {
			if got := outcome(d, message); fits(got, "retry…") {
				t.Fatalf("a bad record would block its partition: %s", got)
			}
		}
	})
}
