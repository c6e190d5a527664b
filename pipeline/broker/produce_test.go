package broker_test

import (
	"bytes"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/broker"
)

func TestAnotherClientReadsExactlyWhatWasWritten(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	other := connect(t, r.brokers, 1)
	messages := []broker.Message{
		{Key: []byte("tombstone")},
		{Key: []byte{}, Value: []byte{}},
		{Value: []byte("headers"), Headers: []broker.Header{{Key: "né", Value: []byte{0, 255}}, {Key: "null"}}},
	}
	for size := range 200 { // lengths and offsets cross the one-byte varint limit
		messages = append(messages, broker.Message{Value: bytes.Repeat([]byte{'x'}, size*size/4)})
	}
	r.write(1, "a b")
	batches := []broker.Batch{{Partition: r.at(1), Messages: messages[:1]}, {Partition: other.at(0), Messages: messages}, {Partition: r.at(0), Messages: messages[:1]}}
	r.must(r.Produce(r.ctx, batches))
	if got := [3]int64{batches[0].Offset, batches[1].Offset, batches[2].Offset}; got != [3]int64{2, 0, 0} {
		t.Errorf("landed at %v", got)
	}

	peer := r.peer(kgo.ConsumeTopics(other.topic))
	for seen := 0; seen < len(messages); {
		fetches := peer.PollFetches(r.ctx)
		r.must(fetches.Err())
		for _, record := range fetches.Records() {
			got := broker.Message{Key: record.Key, Value: record.Value}
			for _, h := range record.Headers {
				got.Headers = append(got.Headers, broker.Header(h))
			}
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
	full := broker.Message{Value: make([]byte, broker.MaxBatchBytes-20)}
	batches := []broker.Batch{
		{Partition: r.at(0), Messages: []broker.Message{full}},
		{Partition: r.at(1), Messages: []broker.Message{full, full}},
		{Partition: broker.Partition{Topic: r.topic + "-missing"}, Messages: []broker.Message{{}}},
	}
	if err := r.Produce(r.ctx, batches); err == nil || broker.Passing(err) {
		t.Errorf("got %v, want a final error", err)
	}
	if batches[0].Err != nil || !errors.Is(batches[1].Err, kerr.MessageTooLarge) || !errors.As(batches[2].Err, new(*broker.MissingTopicError)) {
		t.Errorf("outcomes: %v; %v; %v", batches[0].Err, batches[1].Err, batches[2].Err)
	}
	if err := r.Produce(r.ctx, []broker.Batch{batches[0], batches[0]}); err == nil {
		t.Error("two batches for one partition were accepted")
	}
	if r.span(0).End != 1 || r.span(1).End != 0 {
		t.Errorf("the log holds %+v and %+v", r.span(0), r.span(1))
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
	err := r.Produce(r.ctx, []broker.Batch{{Partition: r.at(0), Messages: []broker.Message{{}}}})
	if asked := <-acks; !broker.Passing(err) || asked != -1 || r.span(0).End != 0 {
		t.Errorf("error %v, acks %d, log %+v", err, asked, r.span(0))
	}
}

func TestWriterRepeatsNothingAfterALostReply(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 2)
	writer := get(r.NewWriter(r.ctx))(t)
	for _, value := range []string{"a", "b", "c"} {
		r.fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: 1}) // the write is still applied
		message := []broker.Message{{Value: []byte(value)}}
		r.must(writer.Write(r.ctx, []broker.Batch{{Partition: r.at(0), Messages: message}, {Partition: r.at(1), Messages: message}}))
	}
	r.wantRead(r.reader(map[broker.Partition]int64{r.at(0): 0, r.at(1): 0}, broker.ReadOptions{}), []int64{r.span(0).End, r.span(1).End}, "a b c", "a b c")
}

func TestOffsetsAtFindsATimeOrTheEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	peer, start := r.peer(), time.Now().Add(-time.Hour)
	for minute := range 3 {
		r.must(peer.ProduceSync(r.ctx, &kgo.Record{Timestamp: start.Add(time.Duration(minute) * time.Minute)}).FirstErr())
	}
	for after, want := range map[time.Duration]int64{-time.Hour: 0, 30 * time.Second: 1, time.Hour: 3} {
		got := get(r.OffsetsAt(r.ctx, []broker.Partition{r.at(0), r.at(1)}, start.Add(after)))(t)
		if !reflect.DeepEqual(got, map[broker.Partition]int64{r.at(0): want, r.at(1): 0}) {
			t.Errorf("%v after the first record: %v, want %d", after, got, want)
		}
	}
}

func TestCreatingATopicAgainChangesNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, 3)
	before := get(r.Topics(r.ctx, r.topic, r.topic+"-missing"))(t)
	r.must(r.CreateTopic(r.ctx, broker.TopicSpec{Name: r.topic, Partitions: 5}))
	r.must(r.DeleteTopic(r.ctx, r.topic+"-missing"))
	after := get(r.Topics(r.ctx, r.topic, r.topic+"-missing"))(t)
	if len(before) != 1 || before[r.topic].Partitions != 3 || before[r.topic].ID == [16]byte{} || !reflect.DeepEqual(before, after) {
		t.Errorf("before %v, after %v", before, after)
	}
}

// BenchmarkRoundTrip writes and reads 160-byte records; an operation is one record.
func BenchmarkRoundTrip(b *testing.B) {
	r := newRig(b, 1)
	batch := []broker.Batch{{Partition: r.at(0), Messages: make([]broker.Message, 5000)}}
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
