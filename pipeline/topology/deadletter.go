package topology

import (
	"encoding/hex"
	"errors"
	"strconv"
	"time"

	"shoal/pipeline/kafka"
	"shoal/state"
)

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
