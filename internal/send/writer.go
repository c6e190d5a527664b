package send

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
)

// deliveryTimeout outlasts a broker's restart: giving up halfway leaves the caller unsure what was written.
const deliveryTimeout = 2 * time.Minute

// writer is an idempotent producer, for records that nothing downstream could tell from a repeat.
type writer struct {
	cluster  control.Kafka
	identity kafka.Stamp
	written  map[kafka.Partition]int64
}

func newWriter(ctx context.Context, client *kafka.Client) (*writer, error) {
	w := &writer{
		cluster: control.Kafka{Client: client, Retry: control.Retrier{Log: zap.NewNop()}},
		written: map[kafka.Partition]int64{},
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	return w, w.cluster.Retry.Do(ctx, "get a producer id", func() error {
		request := &initproducerid.Request{ProducerID: -1, ProducerEpoch: -1}
		response, err := kafka.Ask[initproducerid.Response](ctx, client, request)
		if err != nil {
			return err
		}
		w.identity = kafka.Stamp{Producer: response.ProducerID, Epoch: response.ProducerEpoch}
		return kerr.ErrorForCode(response.ErrorCode)
	})
}

// write appends each batch once, and leaves them as they are. After an error the writer must not be used again.
func (w *writer) write(ctx context.Context, batches []kafka.Batch) error {
	stamped := slices.Clone(batches)
	for i, batch := range stamped {
		stamp := w.identity
		stamp.Sequence = w.written[batch.Partition]
		stamped[i].Stamp = &stamp
		w.written[batch.Partition] += int64(len(batch.Messages))
	}
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	err := w.cluster.Produce(ctx, stamped)
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("no write to Kafka succeeded for %v: %w", deliveryTimeout, err)
	}
	return err
}
