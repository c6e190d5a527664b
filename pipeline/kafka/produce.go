package kafka

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"shoal/internal/retry"
)

// MaxBatchBytes is the greatest Message.Size that a topic with default settings is sure to accept.
const MaxBatchBytes = 1_000_000

// requestOverhead is the most that a request spends on itself and on each of its batches, besides the records.
const requestOverhead = 512

// Batch is a run of messages for one partition. It has Messages or Packed, not both.
type Batch struct {
	Partition
	Messages []Message
	Packed   Packed
	// Stamp, unless nil, lets the broker recognise a repeat.
	Stamp *Stamp
	// Shorten, unless nil, cuts a message that is too large for its topic or a request. It reports false if it cannot.
	Shorten func(*Message) bool

	Offset int64 // set by Produce: where the first message landed, or -1 unless the others follow it directly
	Err    error // set by Produce

	written int // by earlier requests
}

// Stamp holds an idempotent producer's identity, and how many messages it has written to the partition before.
type Stamp struct {
	Producer, Sequence int64
	Epoch              int16
}

func (b *Batch) finished() bool { return b.written == max(len(b.Messages), b.Packed.Count) }

// unwrittenSize is about how many bytes are left to write.
func (b *Batch) unwrittenSize() (size int) {
	if b.Messages == nil {
		return len(b.Packed.Data)
	}
	for i := b.written; i < len(b.Messages); i++ {
		size += b.Messages[i].Size()
	}
	return size
}

// piece is the part of a batch that one request carries.
type piece struct {
	batch *Batch
	set   []byte
	count int
}

// Produce writes the batches, waits for all in-sync replicas, and returns the gravest Batch.Err. It takes at most
// one batch for a partition, and splits any that is too large for its topic or for a request. After an error, part
// of a batch may have landed, or may yet land. Given the same Batch again, it goes on from the part that failed.
func (c *Client) Produce(ctx context.Context, batches []Batch) (gravest error) {
	pending := make([]*Batch, len(batches))
	for i := range batches {
		pending[i] = &batches[i]
		pending[i].Err = nil
	}
	for len(pending) > 0 {
		var requests sync.WaitGroup
		for leader, pieces := range c.route(ctx, pending) {
			requests.Go(func() { c.write(ctx, leader, pieces) })
		}
		requests.Wait()
		pending = slices.DeleteFunc(pending, func(b *Batch) bool { return b.Err != nil || b.finished() })
	}
	for i := range batches {
		b := &batches[i]
		if b.Err == nil {
			b.written = 0
		} else if gravest == nil || Retriable(gravest) {
			gravest = b.Err
		}
	}
	return gravest
}

// route fills one request for each leader. The batches that it leaves out wait for the next attempt.
func (c *Client) route(ctx context.Context, batches []*Batch) map[string][]piece {
	pieces, sizes := map[string][]piece{}, map[string]int{}
	var leader string
	var failure error // after one, the other batches would only wait for the same answer
	for _, b := range batches {
		if b.finished() {
			continue
		}
		if !Retriable(failure) {
			leader, failure = c.leader(ctx, b.Partition)
		}
		b.Err = failure
		if failure != nil || sizes[leader] > 0 && sizes[leader]+b.unwrittenSize() > c.config.MaxRequestBytes {
			continue
		}
		next := piece{batch: b}
		next.set, next.count, b.Err = c.encode(b, c.batchLimit(b.Topic))
		for len(next.set) > c.config.MaxRequestBytes && b.Shorten != nil && b.Shorten(&b.Messages[b.written]) {
			next.set, next.count, b.Err = c.encode(b, 0)
		}
		sizes[leader] += len(next.set) + requestOverhead
		if b.Err == nil && (len(pieces[leader]) == 0 || sizes[leader] <= c.config.MaxRequestBytes) {
			pieces[leader] = append(pieces[leader], next)
		}
	}
	return pieces
}

func (c *Client) batchLimit(topic string) int {
	if limit, learned := c.batchLimits.Load(topic); learned {
		return limit.(int)
	}
	return min(MaxBatchBytes, c.config.MaxRequestBytes-requestOverhead)
}

func (c *Client) write(ctx context.Context, leader string, pieces []piece) {
	request := &rawproduce.Request{Acks: -1, Timeout: brokerWait}
	for i, p := range pieces {
		if i == 0 || p.batch.Topic != pieces[i-1].batch.Topic {
			request.Topics = append(request.Topics, rawproduce.RequestTopic{Topic: p.batch.Topic})
		}
		topic := &request.Topics[len(request.Topics)-1]
		topic.Partitions = append(topic.Partitions, rawproduce.RequestPartition{
			Partition: int32(p.batch.Index), RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(p.set)},
		})
	}
	answers, err := c.sendWithinQuota(ctx, leader, request)
	for _, p := range pieces {
		p.batch.Err = err
		if err == nil {
			p.batch.Err = c.settle(p, answers[p.batch.Partition])
		}
		if p.batch.Err != nil {
			c.forgetLeaders(p.batch.Topic)
		}
	}
}

// settle moves a batch past a piece that has landed, or makes the next try smaller than one that was too large.
func (c *Client) settle(p piece, answer *produce.ResponsePartition) error {
	b := p.batch
	switch {
	case answer == nil:
		return fmt.Errorf("the outcome of a write to %v is %w", b.Partition, errUnavailable)
	case answer.ErrorCode == 0:
		if b.written == 0 {
			b.Offset = answer.BaseOffset
		} else if answer.BaseOffset != b.Offset+int64(b.written) {
			b.Offset = -1
		}
		b.written += p.count
	case answer.ErrorCode != kerr.MessageTooLarge.Code && answer.ErrorCode != kerr.RecordListTooLarge.Code:
		return refusal(answer.ErrorCode, "write to "+b.String(), answer.ErrorMessage)
	case p.count > 1:
		c.batchLimits.Store(b.Topic, len(p.set)*2/3)
	case b.Shorten == nil || !b.Shorten(&b.Messages[b.written]):
		return refusal(answer.ErrorCode, b.Partition, fmt.Sprint("raise max.message.bytes to at least ", len(p.set)))
	}
	return nil
}

// quota holds writes back for as long as a broker has asked. The broker only mutes the connection that it
// answered on, and kafka-go would open another.
type quota struct {
	until atomic.Int64 // in Unix nanoseconds
	turn  sync.Mutex   // near a throttle, requests go one at a time, so that each hears of the one before
}

func (c *Client) sendWithinQuota(
	ctx context.Context, leader string, request *rawproduce.Request,
) (map[Partition]*produce.ResponsePartition, error) {
	wait := func() time.Duration { return time.Until(time.Unix(0, c.quota.until.Load())) }
	if wait() > -requestTimeout {
		giveUp := time.Now().Add(connectTimeout) // so that the caller can show that it is not stuck
		c.quota.turn.Lock()
		defer c.quota.turn.Unlock()
		if retry.Sleep(ctx, min(wait(), time.Until(giveUp))) != nil || wait() > 0 {
			return nil, unreachable(ctx, leader, fmt.Errorf("throttled by a produce quota for %v more", wait()))
		}
	}
	response, err := Send[produce.Response](ctx, c, leader, request)
	if err != nil {
		return nil, err
	}
	throttle := time.Duration(response.ThrottleTimeMs) * time.Millisecond
	if throttle > max(wait(), 0) {
		c.quota.until.Store(time.Now().Add(throttle).UnixNano())
		c.config.Log.Warn("writes are throttled by a Kafka produce quota", zap.Duration("for", throttle))
	}
	answers := map[Partition]*produce.ResponsePartition{}
	for _, topic := range response.Topics {
		for i, answer := range topic.Partitions {
			answers[Partition{topic.Topic, int(answer.Partition)}] = &topic.Partitions[i]
		}
	}
	return answers, nil
}
