package broker

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/initproducerid"
)

// stamp lets a broker recognise a batch that it has already appended.
type stamp struct {
	producer int64
	epoch    int16
	sequence int32
}

var unstamped = &stamp{-1, -1, -1}

// deliveryTimeout outlasts a broker's restart: giving up halfway leaves the caller unsure what was written.
const deliveryTimeout = 2 * time.Minute

// Writer is an idempotent producer, for records that nothing downstream could tell from a repeat.
// It is for one goroutine.
type Writer struct {
	client   *Client
	identity stamp
	written  map[Partition]int64
}

// NewWriter asks the cluster for a producer id.
func (c *Client) NewWriter(ctx context.Context) (*Writer, error) {
	w := &Writer{client: c, written: map[Partition]int64{}}
	return retry(ctx, func() (*Writer, error) {
		return w, c.anyBroker(func(address string) error {
			response, err := call[*initproducerid.Response](ctx, c, address, quickTimeout, &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1})
			if err != nil {
				return err
			}
			w.identity = stamp{producer: response.ProducerID, epoch: response.ProducerEpoch}
			return refusal(response.ErrorCode, "producer id from", address)
		})
	})
}

// Write is Produce with retries, and appends each batch once. It leaves the batches
// as they are. After an error the Writer must not be used again.
func (w *Writer) Write(ctx context.Context, batches []Batch) error {
	pending := slices.Clone(batches)
	for i := range pending {
		b, s := &pending[i], w.identity
		s.sequence = int32(w.written[b.Partition] & math.MaxInt32) // Kafka's sequence numbers wrap
		b.stamp = &s
		w.written[b.Partition] += int64(b.count())
	}
	_, err := retryFor(ctx, deliveryTimeout, func() (any, error) {
		err := w.client.Produce(ctx, pending)
		pending = slices.DeleteFunc(pending, func(b Batch) bool { return b.Err == nil })
		return nil, err
	})
	return err
}
