package pipeline

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
	"shoal/stages/decode"
)

// The headers that a dead letter has besides the original's.
const (
	TopicHeader     = "shoal_topic"
	PartitionHeader = "shoal_partition"
	OffsetHeader    = "shoal_offset"
	SourceHeader    = "shoal_source"
	CauseHeader     = "shoal_cause"
	DetailHeader    = "shoal_detail"
	// TruncatedHeader holds the length of a value that was too large to copy whole.
	TruncatedHeader = "shoal_truncated"
)

// deadLetters point into their fetch, so they are flushed before it is released.
type deadLetters struct{ messages []broker.Message }

func (d *deadLetters) add(record *kgo.Record, source string, reject *decode.Reject) {
	added := []broker.Header{
		{Key: TopicHeader, Value: []byte(record.Topic)},
		{Key: PartitionHeader, Value: strconv.AppendInt(nil, int64(record.Partition), 10)},
		{Key: OffsetHeader, Value: strconv.AppendInt(nil, record.Offset, 10)},
		{Key: SourceHeader, Value: []byte(source)},
		{Key: CauseHeader, Value: []byte(reject.Cause)},
		{Key: DetailHeader, Value: []byte(reject.Detail[:min(len(reject.Detail), 4<<10)])},
	}
	message := broker.Message{Key: record.Key, Value: record.Value}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, broker.Header(header))
	}
	message.Headers = append(message.Headers, added...)
	if message.Size() > broker.MaxBatchBytes {
		// The broker would refuse it for ever. The position leads to the whole record.
		const kept = 64 << 10
		message = broker.Message{
			Key: record.Key[:min(len(record.Key), kept)], Value: record.Value[:min(len(record.Value), kept)],
			Headers: append(added, broker.Header{Key: TruncatedHeader, Value: strconv.AppendInt(nil, int64(len(record.Value)), 10)}),
		}
	}
	d.messages = append(d.messages, message)
}

func (d *deadLetters) flush(ctx context.Context, p *Pipeline) error {
	messages := d.messages
	d.messages = nil
	for batch := range batchesOf(broker.Partition{Topic: DeadLettersTopic(p.name)}, messages) {
		if err := p.produce(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
