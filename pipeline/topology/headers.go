package topology

import (
	"slices"

	"shoal/pipeline/kafka"
)

// VersionHeader holds a change's version in decimal. A tombstone has it nowhere else.
const VersionHeader = "version"

// The headers that a dead letter has besides the original's.
const (
	TopicHeader     = "shoal_topic"
	PartitionHeader = "shoal_partition"
	OffsetHeader    = "shoal_offset"
	SourceHeader    = "shoal_source"
	CauseHeader     = "shoal_cause"
	DetailHeader    = "shoal_detail"
	// TimestampHeader holds the record's Kafka timestamp in milliseconds, and TopicIDHeader its topic's id.
	TimestampHeader  = "shoal_timestamp"
	TopicIDHeader    = "shoal_topic_id"
	GenerationHeader = "shoal_generation"
	// TruncatedHeader holds the length of a value that was too large to copy whole.
	TruncatedHeader = "shoal_truncated"
)

// JSONContent marks a record whose value is JSON.
var JSONContent = kafka.Header{Key: "content-type", Value: []byte("application/json")}

// Header returns the last value of a record's header, or nil.
func Header(record *kafka.Record, key string) []byte {
	for _, h := range slices.Backward(record.Headers) {
		if h.Key == key {
			return h.Value
		}
	}
	return nil
}
