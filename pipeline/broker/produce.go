package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
)

// MaxBatchBytes is the greatest sum of Message.Size that a topic with default settings accepts in one Batch.
const MaxBatchBytes = 1_000_000

// Header is a record header.
type Header struct {
	Key   string
	Value []byte
}

// Message is a record to write. A nil Value is a tombstone. Its Kafka timestamp is the time of writing.
type Message struct {
	Key, Value []byte
	Headers    []Header
}

// Batch is appended to its partition whole or not at all.
type Batch struct {
	Partition
	// It has Messages or Packed, not both.
	Messages []Message
	Packed   Packed

	Offset int64 // set by Produce: where the first message landed, or -1
	Err    error // set by Produce

	stamp *stamp // set by a Writer
}

func (b *Batch) count() int { return len(b.Messages) + b.Packed.Count }

var errUnanswered = errors.New("the response left out a partition")

// Produce writes each batch once, waits for all in-sync replicas, and returns the gravest Batch.Err.
// It never retries: after an error a batch may have landed, or may yet land.
// A call takes at most one batch for a partition, and skips empty ones. The messages are not kept.
func (c *Client) Produce(ctx context.Context, batches []Batch) error {
	var pending []*Batch
	for i := range batches {
		b := &batches[i]
		b.Offset, b.Err = -1, nil
		if b.count() > 0 {
			pending = append(pending, b)
		}
	}
	slices.SortFunc(pending, func(a, b *Batch) int { return comparePartitions(a.Partition, b.Partition) })
	for i := 1; i < len(pending); i++ {
		if pending[i].Partition == pending[i-1].Partition {
			err := fmt.Errorf("two batches for %v in one write", pending[i].Partition)
			fail(pending, err)
			return err
		}
	}

	var writes sync.WaitGroup
	for leader, led := range c.route(ctx, pending) {
		writes.Go(func() { c.produceTo(ctx, leader, led) })
	}
	writes.Wait()

	var gravest error
	for _, b := range pending {
		if b.Err != nil {
			c.distrust(b.Topic)
			if gravest == nil || Passing(gravest) && !Passing(b.Err) {
				gravest = b.Err
			}
		}
	}
	return gravest
}

func (c *Client) route(ctx context.Context, batches []*Batch) map[string][]*Batch {
	led := map[string][]*Batch{}
	for i, b := range batches {
		var leader string
		if leader, b.Err = c.leader(ctx, b.Partition); b.Err == nil {
			led[leader] = append(led[leader], b)
		} else if errors.As(b.Err, new(*linkError)) { // no broker answers, so do not wait again for each batch
			fail(batches[i:], b.Err)
			break
		}
	}
	return led
}

var requestBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (c *Client) produceTo(ctx context.Context, leader string, batches []*Batch) {
	buffer := requestBuffers.Get().(*[]byte)
	*buffer = appendProduceRequest((*buffer)[:0], batches, time.Now().UnixMilli())
	var response protocol.Message
	err := c.talk(ctx, leader, slowTimeout, protocol.Produce, func(conn io.ReadWriter, version int16) error {
		version = min(version, lastProduceVersion)
		setVersion(*buffer, version)
		if _, err := conn.Write(*buffer); err != nil {
			return err
		}
		var err error
		_, response, err = protocol.ReadResponse(conn, protocol.Produce, version)
		return err
	})
	if err != nil {
		fail(batches, err)
		return
	}
	requestBuffers.Put(buffer)

	fail(batches, &linkError{leader, errUnanswered})
	for _, topic := range response.(*produce.Response).Topics {
		for _, answer := range topic.Partitions {
			i, found := slices.BinarySearchFunc(batches, Partition{topic.Topic, int(answer.Partition)},
				func(b *Batch, p Partition) int { return comparePartitions(b.Partition, p) })
			if !found {
				continue
			}
			b := batches[i]
			if answer.ErrorCode == 0 {
				b.Offset, b.Err = answer.BaseOffset, nil
			} else {
				b.Err = explained(refusal(answer.ErrorCode, "write to", b.Partition), answer.ErrorMessage)
			}
		}
	}
}

func fail(batches []*Batch, err error) {
	for _, b := range batches {
		b.Err = err
	}
}

func comparePartitions(a, b Partition) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}
