package sandbox_test

import (
	"testing"

	"shoal/internal/sandbox"
	"shoal/pipeline/kafka"
)

func TestOldRecordsAreDroppedBeyondTheLimit(t *testing.T) {
	const size, kept, written = 100_000, 10, 50
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := sandbox.StartKeeping(kept * size)
	must(err)
	defer s.Close()
	client, err := kafka.New(kafka.Config{Brokers: s.Brokers})
	must(err)
	defer client.Close()
	p := kafka.Partition{Topic: "events"}
	must(client.CreateTopic(t.Context(), kafka.TopicSpec{Name: p.Topic, Partitions: 1}))
	for range written {
		must(
			client.Produce(t.Context(), []kafka.Batch{{Partition: p, Messages: []kafka.Message{{Value: make([]byte, size)}}}}),
		)
	}
	s.Kafka.ApplyRetention()
	spans, err := client.Spans(t.Context(), []kafka.Partition{p})
	must(err)
	if held := spans[p].End - spans[p].Start; held < kept-1 || held > kept+3 {
		t.Errorf("holds %d of %d records, want about %d", held, written, kept)
	}
}
