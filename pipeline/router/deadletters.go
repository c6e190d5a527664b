package router

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/decode"
	"shoal/state"
)

const (
	addedHeaders  = 9
	longestDetail = 4 << 10
	// keptOfOversized is the most of its key and value that a dead letter keeps when it cannot be copied whole.
	keptOfOversized = 64 << 10
)

// addDeadLetter points into the record's fetch, so dead letters are flushed before that is released.
// A candidate writes none.
func (r *Router) addDeadLetter(record *kafka.Record, source int, reject *decode.Reject) {
	if r.generation.Live {
		r.deadLetters = append(r.deadLetters, deadLetter(r.generation.Entry, record, source, reject))
	}
}

func deadLetter(g *state.Generation, record *kafka.Record, source int, reject *decode.Reject) kafka.Message {
	added := [addedHeaders]kafka.Header{
		{Key: topology.TopicHeader, Value: []byte(record.Topic)},
		{Key: topology.PartitionHeader, Value: strconv.AppendInt(nil, int64(record.Partition), 10)},
		{Key: topology.OffsetHeader, Value: strconv.AppendInt(nil, record.Offset, 10)},
		{Key: topology.TimestampHeader, Value: strconv.AppendInt(nil, record.Timestamp.UnixMilli(), 10)},
		{Key: topology.TopicIDHeader, Value: fmt.Appendf(nil, "%x", g.Topics[record.Topic].ID)},
		{Key: topology.GenerationHeader, Value: []byte(g.Name)},
		{Key: topology.SourceHeader, Value: []byte(g.Spec.Sources[source].Name)},
		{Key: topology.CauseHeader, Value: []byte(reject.Cause)},
		{Key: topology.DetailHeader, Value: []byte(reject.Detail[:min(len(reject.Detail), longestDetail)])},
	}
	return kafka.Message{Key: record.Key, Value: record.Value, Headers: slices.Concat(record.Headers, added[:])}
}

// shorten cuts a dead letter that its topic has refused for its size. Its position leads to the whole record.
func shorten(letter *kafka.Message) bool {
	if letter.Headers[len(letter.Headers)-1].Key != topology.TruncatedHeader {
		length := strconv.AppendInt(nil, int64(len(letter.Value)), 10)
		added := letter.Headers[len(letter.Headers)-addedHeaders:]
		letter.Headers = append(added, kafka.Header{Key: topology.TruncatedHeader, Value: length})
	} else if len(letter.Key)+len(letter.Value) == 0 {
		return false
	}
	kept := min(max(len(letter.Key), len(letter.Value))/2, keptOfOversized)
	letter.Key = letter.Key[:min(len(letter.Key), kept)]
	letter.Value = letter.Value[:min(len(letter.Value), kept)]
	return true
}

func (r *Router) flushDeadLetters(ctx context.Context) error {
	if len(r.deadLetters) == 0 {
		return nil
	}
	partition := kafka.Partition{Topic: topology.DeadLettersTopic(r.generation.Pipeline)}
	batch := kafka.Batch{Partition: partition, Messages: r.deadLetters, Shorten: shorten}
	r.deadLetters = nil
	_, err := r.kafka.ProduceOne(ctx, batch)
	return err
}
