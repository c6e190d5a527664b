package kafka_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/testenv"
	"shoal/pipeline/kafka"
)

// rig is a client, a new topic, and franz-go as an independent peer.
type rig struct {
	testing.TB
	*kafka.Client
	ctx     context.Context
	brokers []string
	fake    *kfake.Cluster // nil on real Kafka
	topic   string
}

func newRig(t testing.TB, partitions int) *rig {
	env := testenv.Servers(t)
	r := connect(t, env.Brokers, partitions)
	if !env.Real {
		r.fake = env.Sandbox.Kafka
	}
	return r
}

// newFakeRig is for faults that only kfake can inject.
func newFakeRig(t testing.TB, partitions int, options ...kfake.Opt) *rig {
	fake := get(kfake.NewCluster(append(options, kfake.GroupMinSessionTimeout(time.Second))...))(t)
	t.Cleanup(fake.Close)
	r := connect(t, fake.ListenAddrs()[:1], partitions)
	r.fake = fake
	return r
}

const session = 3 * time.Second

func connect(t testing.TB, brokers []string, partitions int) *rig {
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	client := get(kafka.New(kafka.Config{Brokers: brokers, SessionTimeout: session}))(t)
	r := &rig{TB: t, Client: client, ctx: ctx, brokers: brokers, topic: testenv.Name(t)}
	r.must(r.CreateTopic(ctx, kafka.TopicSpec{Name: r.topic, Partitions: partitions}))
	t.Cleanup(func() {
		r.must(r.DeleteTopic(ctx, r.topic))
		cancel()
		client.Close()
	})
	return r
}

func get[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) at(index int) kafka.Partition { return kafka.Partition{Topic: r.topic, Index: index} }

func (r *rig) peer(options ...kgo.Opt) *kgo.Client {
	base := []kgo.Opt{kgo.SeedBrokers(r.brokers...), kgo.DefaultProduceTopic(r.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner())}
	peer := get(kgo.NewClient(append(base, options...)...))(r)
	r.Cleanup(peer.Close)
	return peer
}

// write appends one batch of space-separated values.
func (r *rig) write(index int, values string) {
	r.Helper()
	batch := kafka.Batch{Partition: r.at(index)}
	for value := range strings.FieldsSeq(values) {
		batch.Messages = append(batch.Messages, kafka.Message{Key: []byte(value[:1]), Value: []byte(value)})
	}
	for {
		if err := r.Produce(r.ctx, []kafka.Batch{batch}); !kafka.Retriable(err) {
			r.must(err)
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (r *rig) span(index int) kafka.Span {
	return get(r.Spans(r.ctx, []kafka.Partition{r.at(index)}))(r)[r.at(index)]
}

func (r *rig) reader(from map[kafka.Partition]int64, o kafka.ReadOptions) *kafka.Reader {
	reader := r.NewReader(r.ctx, from, o)
	r.Cleanup(reader.Close)
	return reader
}

func (r *rig) readFrom(offset int64) *kafka.Reader {
	return r.reader(map[kafka.Partition]int64{r.at(0): offset}, kafka.ReadOptions{})
}

// wantRead reads until each partition, by index, has reached its end, and compares the values.
func (r *rig) wantRead(reader *kafka.Reader, ends []int64, want ...string) {
	r.Helper()
	got, reached := make([]string, len(ends)), make([]int64, len(ends))
	for !slices.Equal(reached, ends) {
		fetch, open := <-reader.Fetches()
		if !open {
			r.Fatalf("reached %v, want %v", reached, ends)
		}
		r.must(fetch.Err)
		for _, part := range fetch.Parts {
			for _, record := range part.Records {
				got[part.Index] = strings.TrimSpace(got[part.Index] + " " + string(record.Value))
			}
			reached[part.Index] = part.Next
		}
		fetch.Release()
	}
	if !slices.Equal(got, want) {
		r.Fatalf("read %q, want %q", got, want)
	}
}

// failure returns the reader's final error, and fails the test if any record but "old" comes first.
func (r *rig) failure(reader *kafka.Reader) error {
	r.Helper()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		for _, part := range fetch.Parts {
			if len(part.Records) > 0 && string(part.Records[0].Value) != "old" {
				r.Fatalf("got the record %q, want an error", part.Records[0].Value)
			}
		}
	}
	r.Fatal("the reader ended with no error")
	return nil
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.Fatalf("gave up waiting for %s", what)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func (r *rig) addPartitions(total int32) {
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: r.topic, Count: total}}
	r.must(kerr.ErrorForCode(get(request.RequestWith(r.ctx, r.peer()))(r).Topics[0].ErrorCode))
}

func (r *rig) deleteBefore(offset int64) {
	request := kmsg.NewPtrDeleteRecordsRequest()
	request.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: r.topic,
		Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}}}
	r.must(kerr.ErrorForCode(get(request.RequestWith(r.ctx, r.peer()))(r).Topics[0].Partitions[0].ErrorCode))
}

func (r *rig) recreate(configs map[string]string) {
	r.must(r.DeleteTopic(r.ctx, r.topic))
	r.must(r.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic, Partitions: 1, Configs: configs}))
}

// countRequests counts those of one kind that kfake gets from now on.
func (r *rig) countRequests(key kmsg.Key) *atomic.Int64 {
	var count atomic.Int64
	r.fake.ControlKey(int16(key), func(kmsg.Request) (kmsg.Response, error, bool) {
		count.Add(1)
		return nil, nil, false
	})
	return &count
}

// throttleNextWrite has kfake acknowledge a write, without storing it, and ask for a pause.
func (r *rig) throttleNextWrite(pause time.Duration) {
	r.fake.ControlKey(int16(kmsg.Produce), func(request kmsg.Request) (kmsg.Response, error, bool) {
		response := request.ResponseKind().(*kmsg.ProduceResponse)
		response.ThrottleMillis = int32(pause.Milliseconds())
		response.Topics = []kmsg.ProduceResponseTopic{
			{Topic: r.topic, Partitions: []kmsg.ProduceResponseTopicPartition{{}}},
		}
		return response, nil, true
	})
}

func numbers(from, to int) string {
	var text strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprint(&text, " ", n)
	}
	return strings.TrimSpace(text.String())
}
