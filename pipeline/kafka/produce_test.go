package kafka_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/kafka"
)

func TestAnotherClientReadsExactlyWhatWasWritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	other := connect(t, r.brokers, 1)
	messages := []kafka.Message{
		{Key: []byte("tombstone")},
		{Key: []byte{}, Value: []byte{}},
		{Value: []byte("headers"), Headers: []kafka.Header{{Key: "né", Value: []byte{0, 255}}, {Key: "null"}}},
	}
	for size := range 200 { // lengths and offsets cross the one-byte varint limit
		messages = append(messages, kafka.Message{Value: bytes.Repeat([]byte{'x'}, size*size/4)})
	}
	r.write(1, "a b")
	batches := []kafka.Batch{{Partition: r.at(1), Messages: messages[:1]}, {Partition: other.at(0), Messages: messages},
		{Partition: r.at(0), Messages: messages[:1]}}
	r.must(r.Produce(r.ctx, batches))
	got := [3]int64{batches[0].Offset, batches[1].Offset, batches[2].Offset}
	if got != [3]int64{2, 0, 0} {
		t.Errorf("landed at %v", got)
	}

	peer := r.peer(kgo.ConsumeTopics(other.topic))
	for seen := 0; seen < len(messages); {
		fetches := peer.PollFetches(r.ctx)
		r.must(fetches.Err())
		for _, record := range fetches.Records() {
			got := kafka.Message{Key: record.Key, Value: record.Value}
			got.Headers = append(got.Headers, record.Headers...)
			if !reflect.DeepEqual(got, messages[seen]) || time.Since(record.Timestamp).Abs() > time.Hour {
				t.Fatalf("record %d at %v is %+v, want %+v", seen, record.Timestamp, got, messages[seen])
			}
			seen++
		}
	}
}

func TestEachBatchHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	full := kafka.Message{Value: make([]byte, kafka.MaxBatchBytes-30)}
	batches := []kafka.Batch{
		{Partition: r.at(0), Messages: []kafka.Message{full, full}},
		{Partition: r.at(1), Messages: []kafka.Message{{Value: make([]byte, 2<<20)}}},
		{Partition: kafka.Partition{Topic: r.topic + "-missing"}, Messages: []kafka.Message{{}}},
	}
	if err := r.Produce(r.ctx, batches); err == nil || kafka.Retriable(err) {
		t.Errorf("got %v, want a final error", err)
	}
	missing := errors.As(batches[2].Err, new(*kafka.MissingTopicError))
	if batches[0].Err != nil || !errors.Is(batches[1].Err, kerr.MessageTooLarge) || !missing {
		t.Errorf("outcomes: %v; %v; %v", batches[0].Err, batches[1].Err, batches[2].Err)
	}
	if r.span(0).End != 2 || r.span(1).End != 0 {
		t.Errorf("the log holds %+v and %+v", r.span(0), r.span(1))
	}
}

// noise returns messages that do not compress.
func noise(count, size int) (messages []kafka.Message, packed kafka.Packed) {
	var packer kafka.Packer
	random := rand.NewChaCha8([32]byte{})
	for range count {
		message := kafka.Message{Value: make([]byte, size), Headers: []kafka.Header{{Key: "k", Value: []byte("v")}}}
		_, _ = random.Read(message.Value)
		packer.Add(&message)
		messages = append(messages, message)
	}
	return messages, packer.Finish()
}

// wantMessages compares partition 0, from an offset to its end, and returns the codecs used.
func (r *rig) wantMessages(from int64, want []kafka.Message) (codecs map[uint8]bool) {
	r.Helper()
	var got []kafka.Message
	codecs = map[uint8]bool{}
	r.must(r.ReadRange(r.ctx, r.at(0), from, r.span(0).End, func(record *kafka.Record) error {
		got = append(got, kafka.Message{Value: record.Value, Headers: record.Headers})
		codecs[record.Attrs.CompressionType()] = true
		return nil
	}))
	if !reflect.DeepEqual(got, want) {
		r.Errorf("read %d messages that differ from the %d written", len(got), len(want))
	}
	return codecs
}

func TestBatchesAreSplitToFitTheTopic(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.recreate(map[string]string{"max.message.bytes": "256000"})
	messages, packed := noise(700, 1000)
	for i, batch := range []kafka.Batch{{Packed: packed}, {Messages: messages}} {
		batch.Partition = r.at(0)
		batches := []kafka.Batch{batch}
		r.must(r.Produce(r.ctx, batches))
		if batches[0].Offset != int64(700*i) {
			t.Errorf("batch %d landed at %d", i, batches[0].Offset)
		}
		r.wantMessages(int64(700*i), messages)
	}

	large, _ := noise(1, 900_000)
	batch := kafka.Batch{Partition: r.at(0), Messages: large}
	if err := r.Produce(r.ctx, []kafka.Batch{batch}); !strings.Contains(fmt.Sprint(err), "raise max.message.bytes") {
		t.Errorf("a message that cannot fit gave %v", err)
	}
	batch.Shorten = func(m *kafka.Message) bool {
		m.Value = m.Value[:len(m.Value)/2]
		return true
	}
	r.must(r.Produce(r.ctx, []kafka.Batch{batch}))
	if len(large[0].Value) != 225_000 {
		t.Errorf("cut to %d bytes", len(large[0].Value))
	}
	r.wantMessages(1400, large)
}

func TestPackedBatchIsWrittenInTheChosenCodec(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	messages, packed := noise(10, 100)
	for code, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		client := get(kafka.New(kafka.Config{Brokers: r.brokers, Compression: codec}))(t)
		r.must(client.Produce(r.ctx, []kafka.Batch{{Partition: r.at(0), Packed: packed}}))
		client.Close()
		codecs := r.wantMessages(int64(10*code), messages)
		if !codecs[uint8(code)] {
			t.Errorf("%s was written as %v", codec, codecs)
		}
	}
}

func TestRequestsStayUnderTheLimit(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 8, kfake.NumBrokers(1))
	r.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		size := len(request.AppendTo(nil))
		if size > kafka.DefaultMaxRequestBytes {
			t.Errorf("a request of %d bytes", size)
		}
		return nil, nil, false
	})
	var batches []kafka.Batch
	for index := range 8 {
		messages, _ := noise(200*(index+1), 1000)
		batches = append(batches, kafka.Batch{Partition: r.at(index), Messages: messages})
	}
	r.must(r.Produce(r.ctx, batches))
	for index := range 8 {
		end := r.span(index).End
		if end != int64(200*(index+1)) {
			t.Errorf("partition %d holds %d", index, end)
		}
	}
}

func TestThrottleHoldsBackTheNextWrite(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	r.throttleNextWrite(700 * time.Millisecond)
	began := time.Now()
	r.write(0, "a")
	r.write(0, "b")
	waited := time.Since(began)
	if waited < 700*time.Millisecond {
		t.Errorf("wrote again after %v", waited)
	}
}

// mutedAfterAWrite drops every request that follows a produce request, as a broker does while it throttles.
type mutedAfterAWrite struct {
	net.Conn
	muted bool
}

func (c *mutedAfterAWrite) Write(request []byte) (int, error) {
	if c.muted {
		return len(request), nil
	}
	c.muted = kmsg.Key(binary.BigEndian.Uint16(request[4:])) == kmsg.Produce
	return c.Conn.Write(request)
}

func TestThrottleDoesNotHoldBackOtherRequests(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.NumBrokers(1))
	dial := func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := net.Dial(network, address)
		return &mutedAfterAWrite{Conn: conn}, err
	}
	client := get(kafka.New(kafka.Config{Brokers: r.brokers, Dial: dial}))(t)
	defer client.Close()
	r.must(client.Produce(r.ctx, []kafka.Batch{{Partition: r.at(0), Messages: []kafka.Message{{}}}}))
	span := get(client.Spans(r.ctx, []kafka.Partition{r.at(0)}))(t)[r.at(0)]
	if span.End != 1 {
		t.Errorf("the log is %+v", span)
	}
}

func TestProduceAsksAllReplicasAndNeverRetries(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	acks := make(chan int16, 1)
	r.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		acks <- request.(*kmsg.ProduceRequest).Acks
		return nil, errors.New("hang up"), true
	})
	err := r.Produce(r.ctx, []kafka.Batch{{Partition: r.at(0), Messages: []kafka.Message{{}}}})
	asked := <-acks
	if !kafka.Retriable(err) || asked != -1 || r.span(0).End != 0 {
		t.Errorf("error %v, acks %d, log %+v", err, asked, r.span(0))
	}
}

func TestOffsetsAtFindsATimeOrTheEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	peer, start := r.peer(), time.Now().Add(-time.Hour)
	for minute := range 3 {
		r.must(peer.ProduceSync(r.ctx, &kgo.Record{Timestamp: start.Add(time.Duration(minute) * time.Minute)}).FirstErr())
	}
	for after, want := range map[time.Duration]int64{-time.Hour: 0, 30 * time.Second: 1, time.Hour: 3} {
		got := get(r.OffsetsAt(r.ctx, []kafka.Partition{r.at(0), r.at(1)}, start.Add(after)))(t)
		if !reflect.DeepEqual(got, map[kafka.Partition]int64{r.at(0): want, r.at(1): 0}) {
			t.Errorf("%v after the first record: %v, want %d", after, got, want)
		}
	}
}

func TestRecordsThatArriveDuringACallDoNotSeemHeldBack(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	var arrived atomic.Int64 // one record comes before each answer, and no transaction is open
	r.fake.ControlKey(int16(kmsg.ListOffsets), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		answer := kmsg.ListOffsetsResponseTopicPartition{Offset: arrived.Add(1)}
		response := request.ResponseKind().(*kmsg.ListOffsetsResponse)
		response.Topics = []kmsg.ListOffsetsResponseTopic{
			{Topic: r.topic, Partitions: []kmsg.ListOffsetsResponseTopicPartition{answer}},
		}
		return response, nil, true
	})
	span := r.span(0)
	if span != (kafka.Span{Start: 1, Stable: 3, End: 3}) {
		t.Errorf("span %+v after %d requests", span, arrived.Load())
	}
}

func TestCreatingATopicAgainChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	before := get(r.Topics(r.ctx, r.topic, r.topic+"-missing"))(t)
	r.must(r.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic, Partitions: 5}))
	r.must(r.DeleteTopic(r.ctx, r.topic+"-missing"))
	after := get(r.Topics(r.ctx, r.topic, r.topic+"-missing"))(t)
	if len(before) != 1 || before[r.topic].Partitions != 3 || before[r.topic].ID == [16]byte{} ||
		!reflect.DeepEqual(before, after) {
		t.Errorf("before %v, after %v", before, after)
	}
}

func TestTooFewBrokersForATopicAreWaitedForOnlyAWhile(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.NumBrokers(1))
	r.fake.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.CreateTopicsResponse)
		response.Topics = []kmsg.CreateTopicsResponseTopic{{ErrorCode: kerr.InvalidReplicationFactor.Code}}
		return response, nil, true
	})
	r.recreate(nil)

	client := get(kafka.New(kafka.Config{Brokers: r.brokers, Replication: 3}))(t)
	defer client.Close()
	err := client.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic + "-replicated", Partitions: 1})
	if !errors.Is(err, kerr.InvalidReplicationFactor) || kafka.Retriable(err) {
		t.Errorf("got %v, want a final refusal", err)
	}
}

// BenchmarkRoundTrip writes and reads 160-byte records; an operation is one record.
func BenchmarkRoundTrip(b *testing.B) {
	r := newRig(b, 1)
	batch := []kafka.Batch{{Partition: r.at(0), Messages: make([]kafka.Message, 5000)}}
	for i := range batch[0].Messages {
		batch[0].Messages[i].Value = make([]byte, 160)
	}
	reader := r.readFrom(0)
	b.ReportAllocs()
	b.ResetTimer()
	for written, read := int64(0), int64(0); written < int64(b.N); {
		r.must(r.Produce(r.ctx, batch))
		for written += 5000; read < written; {
			fetch := <-reader.Fetches()
			r.must(fetch.Err)
			read = fetch.Parts[0].Next
			fetch.Release()
		}
	}
}
