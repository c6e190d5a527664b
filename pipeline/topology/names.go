// Package topology owns what a pipeline looks like in Kafka: the names and settings of its topics and groups,
// the rights that it needs, and the records that it writes. It does no I/O.
package topology

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
)

// FirstGeneration is the name of a new pipeline's generation.
const FirstGeneration = "g1"

// DefaultPrefix starts the names of a pipeline's topics and groups, unless another is chosen.
const DefaultPrefix = "shoal."

// ID is what tells a pipeline from all others, in Kafka and in Redis: its name, or PREFIX/NAME if its prefix is not
// the default. Wherever a function or a field takes a pipeline as a string, it is this.
func ID(prefix, name string) string {
	if prefix == DefaultPrefix {
		return name
	}
	return prefix + "/" + name
}

// Name is the name in a pipeline's id.
func Name(pipeline string) string { return pipeline[strings.Index(pipeline, "/")+1:] }

// Prefix is the prefix in a pipeline's id.
func Prefix(pipeline string) string {
	if prefix, _, chosen := strings.Cut(pipeline, "/"); chosen {
		return prefix
	}
	return DefaultPrefix
}

func named(pipeline, part string) string { return Prefix(pipeline) + Name(pipeline) + "." + part }

// ChangesTopic is the topic to which a pipeline publishes its segment changes.
func ChangesTopic(pipeline string) string { return named(pipeline, "changes") }

// ModelsTopic is the topic on which a pipeline announces its segments.
func ModelsTopic(pipeline string) string { return named(pipeline, "models") }

// DeadLettersTopic is the topic for the records that a pipeline rejects.
func DeadLettersTopic(pipeline string) string { return named(pipeline, "dead-letters") }

// ErasuresTopic is the topic that remembers whom a pipeline has forgotten.
func ErasuresTopic(pipeline string) string { return named(pipeline, "erasures") }

// ShardTopic is the topic between a generation's routers and its workers.
func ShardTopic(pipeline, generation string) string { return named(pipeline, generation+".shards") }

// RejectsTopic holds the dead letters of a generation that is not live, until it is.
func RejectsTopic(pipeline, generation string) string { return named(pipeline, generation+".rejects") }

// RouterGroup is the consumer group that reads the source topics for a generation.
func RouterGroup(pipeline, generation string) string { return named(pipeline, generation+".routers") }

// WorkerGroup is the consumer group that reads a generation's shard topic.
func WorkerGroup(pipeline, generation string) string { return named(pipeline, generation+".workers") }

// ModelsPartition is the only partition of the models topic.
func ModelsPartition(pipeline string) kafka.Partition {
	return kafka.Partition{Topic: ModelsTopic(pipeline)}
}

// ErasuresPartition is the only partition of the erasures topic.
func ErasuresPartition(pipeline string) kafka.Partition {
	return kafka.Partition{Topic: ErasuresTopic(pipeline)}
}

// SourceTopics lists the topics that a spec reads.
func SourceTopics(s *spec.Spec) []string {
	topics := make([]string, len(s.Sources))
	for i, source := range s.Sources {
		topics[i] = source.Topic
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

func days(n int64) string { return strconv.FormatInt(n*24*time.Hour.Milliseconds(), 10) }

func keptFor(n int64) map[string]string {
	return map[string]string{"cleanup.policy": "delete", "retention.ms": days(n)}
}

const deadLetterDays = 30

// RejectsTopicSpec is not among OwnTopics, as a generation needs it only once it rejects a record while not live.
func RejectsTopicSpec(pipeline, generation string) kafka.TopicSpec {
	return kafka.TopicSpec{Name: RejectsTopic(pipeline, generation), Partitions: 1, Configs: keptFor(deadLetterDays)}
}

// OwnTopics lists the topics that Shoal needs for a generation, with their settings.
func OwnTopics(pipeline, generation string, shards int) []kafka.TopicSpec {
	compacted := func() map[string]string { return map[string]string{"cleanup.policy": "compact"} }
	changes := compacted()
	changes["min.compaction.lag.ms"] = days(7)
	changes["delete.retention.ms"] = days(30)
	return []kafka.TopicSpec{
		{Name: ChangesTopic(pipeline), Partitions: shards, Configs: changes},
		{Name: ModelsTopic(pipeline), Partitions: 1, Configs: compacted()},
		{Name: ErasuresTopic(pipeline), Partitions: 1, Configs: compacted()},
		{Name: DeadLettersTopic(pipeline), Partitions: 1, Configs: keptFor(deadLetterDays)},
		{Name: ShardTopic(pipeline, generation), Partitions: shards, Configs: keptFor(7)},
	}
}
