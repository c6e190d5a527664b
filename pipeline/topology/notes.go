package topology

import (
	"encoding/json"
	"fmt"
	"strings"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
	"shoal/stages/fold"
	"shoal/state"
)

// The erasures topic is kept for ever, so it is also the pipeline's ledger: it holds the few other facts that must
// outlive Redis. An erasure's key is the user's digest, and a note's key starts with notePrefix.
const notePrefix = "note/"

// Note is a record of the erasures topic that is not an erasure. It has at most one of its fields.
type Note struct {
	Cut      *Cut       `json:"cut,omitempty"`
	Sighting *Sighting  `json:"sighting,omitempty"`
	Memo     *Memo      `json:"memo,omitempty"`
	Retry    *RetryNote `json:"retry,omitempty"`
}

// Cut is where the source topics ended when some users were forgotten. Their records before it are erased,
// whatever their dates. It is written before those erasures, whose cutoff is At.
type Cut struct {
	At     int64                `json:"at"`
	Topics map[string]TopicEnds `json:"topics"`
}

// TopicEnds holds the end offset of each partition of a topic.
type TopicEnds struct {
	ID      [16]byte `json:"id"`
	Offsets []int64  `json:"offsets"`
}

// Streams gives the cut's offset in each stream that a generation reads. A nil Cut has none.
func (c *Cut) Streams(g *state.Generation) map[string]int64 {
	if c == nil {
		return nil
	}
	streams := map[string]int64{}
	for name, ends := range c.Topics {
		if g.Topics[name] == nil || !g.Topics[name].Holds(ends.ID) {
			continue
		}
		for index, offset := range ends.Offsets {
			streams[Stream(g, kafka.Partition{Topic: name, Index: index})] = offset
		}
	}
	return streams
}

// Sighting says that a partition's records before an offset were first read when no event could be dated after
// Latest. A router writes one when it rejects an event that only the wall clock shows to be in the future.
type Sighting struct {
	TopicID   [16]byte `json:"topic_id"`
	Partition int      `json:"partition"`
	Before    int64    `json:"before"`
	Latest    int64    `json:"latest"`
}

// RetryNote is a copy of a generation's n-th retry. Its events are in the shard topic, so they outlive a restore of
// Redis, and a later retry must know of them.
type RetryNote struct {
	// Generation is the time at which that was created, since a name may be used again.
	Generation int64        `json:"generation"`
	N          int          `json:"n"`
	Batch      *state.Retry `json:"batch"`
}

// Message encodes the note. Compaction keeps the last with each key.
func (n Note) Message() kafka.Message {
	key := "empty"
	switch {
	case n.Memo != nil:
		key = "memo"
	case n.Cut != nil:
		key = fmt.Sprint("cut/", n.Cut.At)
	case n.Retry != nil:
		key = fmt.Sprintf("%s%d/%d", retryPrefix, n.Retry.Generation, n.Retry.N)
	case n.Sighting != nil:
		key = fmt.Sprintf("sighting/%x/%d/%d", n.Sighting.TopicID, n.Sighting.Partition, n.Sighting.Latest)
	}
	value, _ := json.Marshal(n) // it has only plain fields
	return kafka.Message{Key: []byte(notePrefix + key), Value: value}
}

// IsNote tells a note's key from an erasure's.
func IsNote(key []byte) bool { return strings.HasPrefix(string(key), notePrefix) }

const retryPrefix = "retry/"

// IsRetryNote tells the key of a RetryNote, which may be large, and which few readers want.
func IsRetryNote(key []byte) bool { return strings.HasPrefix(string(key), notePrefix+retryPrefix) }

// ErasureMessage encodes an erasure. Compaction must not let one that spares some generations replace another.
func ErasureMessage(erasure fold.Erasure) kafka.Message {
	key := erasure.Digest
	if erasure.BuiltFrom != 0 {
		key = fmt.Sprint(key, "/", erasure.BuiltFrom)
	}
	if erasure.Trial {
		key += "/trial"
	}
	value, _ := json.Marshal(erasure) // it has only plain fields
	return kafka.Message{Key: []byte(key), Value: value}
}

// Predecessor is the pipeline that a spec succeeds, under the same prefix, or "".
func Predecessor(pipeline string, s *spec.Spec) string {
	if s.Succeeds == "" || s.Succeeds == spec.NoPredecessor {
		return ""
	}
	return ID(Prefix(pipeline), s.Succeeds)
}

// PipelineOfErasures returns the pipeline whose erasures topic has the given name, if it is one under the prefix.
func PipelineOfErasures(prefix, topic string) (pipeline string, ok bool) {
	name, _, _ := strings.Cut(strings.TrimPrefix(topic, prefix), ".")
	pipeline = ID(prefix, name)
	return pipeline, topic == ErasuresTopic(pipeline)
}

// GenerationOfShards returns the generation of a pipeline whose shard topic has the given name, if it is one.
func GenerationOfShards(pipeline, topic string) (generation string, ok bool) {
	generation, _, _ = strings.Cut(strings.TrimPrefix(topic, named(pipeline, "")), ".")
	return generation, topic == ShardTopic(pipeline, generation)
}
