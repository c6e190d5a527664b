package router

import (
	"context"
	"strconv"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
)

const (
	longestDetail = 4 << 10
	// keptOfOversized is how much of its key and value a dead letter keeps when it cannot be copied whole.
	keptOfOversized = 64 << 10
)

// addDeadLetter points into the record's fetch, so dead letters are flushed before that is released.
// A candidate writes none.
func (r *Router) addDeadLetter(record *kafka.Record, source int, reject *decode.Reject) {
	if r.generation.Live {
		r.deadLetters = append(r.deadLetters, deadLetter(record, r.generation.Spec.Sources[source].Name, reject))
	}
}

func deadLetter(record *kafka.Record, source string, reject *decode.Reject) kafka.Message {
	added := []kafka.Header{
		{Key: topology.TopicHeader, Value: []byte(record.Topic)},
		{Key: topology.PartitionHeader, Value: strconv.AppendInt(nil, int64(record.Partition), 10)},
		{Key: topology.OffsetHeader, Value: strconv.AppendInt(nil, record.Offset, 10)},
		{Key: topology.SourceHeader, Value: []byte(source)},
		{Key: topology.CauseHeader, Value: []byte(reject.Cause)},
		{Key: topology.DetailHeader, Value: []byte(reject.Detail[:min(len(reject.Detail), longestDetail)])},
	}
	message := kafka.Message{Key: record.Key, Value: record.Value}
	for _, header := range record.Headers {
		message.Headers = append(message.Headers, header)
	}
	message.Headers = append(message.Headers, added...)
	if message.Size() <= kafka.MaxBatchBytes {
		return message
	}
	// The broker would refuse it for ever. The position leads to the whole record.
	length := strconv.AppendInt(nil, int64(len(record.Value)), 10)
	return kafka.Message{
		Key:     record.Key[:min(len(record.Key), keptOfOversized)],
		Value:   record.Value[:min(len(record.Value), keptOfOversized)],
		Headers: append(added, kafka.Header{Key: topology.TruncatedHeader, Value: length}),
	}
}

func (r *Router) flushDeadLetters(ctx context.Context) error {
	partition := kafka.Partition{Topic: topology.DeadLettersTopic(r.generation.Pipeline)}
	batches := control.Batches(partition, r.deadLetters)
	r.deadLetters = nil
	for _, batch := range batches {
		if _, err := r.kafka.ProduceOne(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}
