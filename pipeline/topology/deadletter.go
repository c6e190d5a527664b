package topology

import (
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"shoal/pipeline/kafka"
	"shoal/stages/decode"
	"shoal/state"
)

const (
	addedHeaders  = 9
	longestDetail = 4 << 10
	// keptOfOversized is the most of its key and value that a dead letter keeps when it cannot be copied whole.
	keptOfOversized = 64 << 10
)

// DeadLetterMessage encodes a record that a generation has rejected. It points into the record.
func DeadLetterMessage(g *state.Generation, record *kafka.Record, source int, reject *decode.Reject) kafka.Message {
	added := [addedHeaders]kafka.Header{
		{Key: TopicHeader, Value: []byte(record.Topic)},
		{Key: PartitionHeader, Value: strconv.AppendInt(nil, int64(record.Partition), 10)},
		{Key: OffsetHeader, Value: strconv.AppendInt(nil, record.Offset, 10)},
		{Key: TimestampHeader, Value: strconv.AppendInt(nil, record.Timestamp.UnixMilli(), 10)},
		{Key: TopicIDHeader, Value: fmt.Appendf(nil, "%x", g.Topics[record.Topic].ID)},
		{Key: GenerationHeader, Value: []byte(g.Name)},
		{Key: SourceHeader, Value: []byte(g.Spec.Sources[source].Name)},
		{Key: CauseHeader, Value: []byte(reject.Cause)},
		{Key: DetailHeader, Value: []byte(reject.Detail[:min(len(reject.Detail), longestDetail)])},
	}
	return kafka.Message{Key: record.Key, Value: record.Value, Headers: slices.Concat(record.Headers, added[:])}
}

// ShortenDeadLetter cuts a letter that its topic has refused for its size. Its position leads to the whole record.
func ShortenDeadLetter(letter *kafka.Message) bool {
	if letter.Headers[len(letter.Headers)-1].Key != TruncatedHeader {
		length := strconv.AppendInt(nil, int64(len(letter.Value)), 10)
		added := letter.Headers[len(letter.Headers)-addedHeaders:]
		letter.Headers = append(added, kafka.Header{Key: TruncatedHeader, Value: length})
	} else if len(letter.Key)+len(letter.Value) == 0 {
		return false
	}
	kept := min(max(len(letter.Key), len(letter.Value))/2, keptOfOversized)
	letter.Key = letter.Key[:min(len(letter.Key), kept)]
	letter.Value = letter.Value[:min(len(letter.Value), kept)]
	return true
}

// DeadLetter is a record of the dead-letter topic, taken apart.
type DeadLetter struct {
	// Record is the source record. It points into the letter.
	Record        kafka.Record
	Source, Cause string
	Truncated     bool
	// Offset and Written are the letter's own.
	Offset  int64
	Written time.Time

	// The first release wrote neither of these.
	generation, topicID string
}

// ReadDeadLetter reports false for a record that Shoal did not write.
func ReadDeadLetter(letter *kafka.Record) (*DeadLetter, bool) {
	text := func(key string) string { return string(Header(letter, key)) }
	partition, partitionErr := strconv.ParseInt(text(PartitionHeader), 10, 32)
	offset, offsetErr := strconv.ParseInt(text(OffsetHeader), 10, 64)
	d := &DeadLetter{
		Record:     *letter,
		Source:     text(SourceHeader),
		Cause:      text(CauseHeader),
		Truncated:  text(TruncatedHeader) != "",
		Offset:     letter.Offset,
		Written:    letter.Timestamp,
		generation: text(GenerationHeader),
		topicID:    text(TopicIDHeader),
	}
	d.Record.Topic = text(TopicHeader)
	d.Record.Partition = int32(partition)
	d.Record.Offset = offset
	if millis, err := strconv.ParseInt(text(TimestampHeader), 10, 64); err == nil {
		d.Record.Timestamp = time.UnixMilli(millis)
	}
	return d, errors.Join(partitionErr, offsetErr) == nil
}

// Partition is the source record's.
func (d *DeadLetter) Partition() kafka.Partition {
	return kafka.Partition{Topic: d.Record.Topic, Index: int(d.Record.Partition)}
}

// InTopicOf reports whether the record's offset is one of a topic that the generation reads now.
func (d *DeadLetter) InTopicOf(g *state.Generation) bool {
	topic := g.Topics[d.Record.Topic]
	if topic == nil || d.Written.Before(topic.StartedOver) {
		return false
	}
	if d.topicID == "" {
		return topic.Incarnation == 0 || !topic.StartedOver.IsZero() // the first release kept no such time
	}
	id, err := hex.DecodeString(d.topicID)
	return err == nil && len(id) == len(topic.ID) && topic.Holds([16]byte(id))
}

// WrittenBy reports whether it is known that the generation rejected the record.
func (d *DeadLetter) WrittenBy(g *state.Generation) bool {
	return d.generation == g.Name && !d.Written.Before(g.Created.Truncate(time.Millisecond))
}

// RecordKey names a record of a topic that the generation reads, as one source reads it.
func RecordKey(g *state.Generation, record *kafka.Record, source string) state.RecordKey {
	partition := kafka.Partition{Topic: record.Topic, Index: int(record.Partition)}
	return state.RecordKey{Stream: SharedStream(g, partition), Source: source, Offset: record.Offset}
}
