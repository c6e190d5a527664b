package send_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/send"
	"shoal/pipeline/kafka"
)

func TestNothingRepeatsAfterALostReply(t *testing.T) {
	fake, err := kfake.NewCluster()
	must(t, err)
	defer fake.Close()
	client, err := kafka.New(kafka.Config{Brokers: fake.ListenAddrs(), MaxRequestBytes: 10_000})
	must(t, err)
	defer client.Close()
	producer, err := send.NewProducer(t.Context(), client, 1)
	must(t, err)
	for range 3 {
		// The write is still applied, and each load takes several requests.
		fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.RequestTimedOut, Count: 1})
		for range 50 {
			must(t, producer.Add(t.Context(), "events", nil, make([]byte, 1000)))
		}
		must(t, producer.Flush(t.Context()))
	}
	partition := kafka.Partition{Topic: "events"}
	spans, err := client.Spans(t.Context(), []kafka.Partition{partition})
	if err != nil || spans[partition].End != 150 {
		t.Errorf("the log holds %+v, %v; want 150 records", spans, err)
	}
}
