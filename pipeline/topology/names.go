// Package topology owns what a pipeline looks like in Kafka: the names and settings of its topics and groups,
// the rights that it needs, and the records that it writes. It does no I/O.
package topology

import (
	"slices"
	"strconv"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/kafka"
)

// FirstGeneration is the name of a new pipeline's generation.
const FirstGeneration = "g1"

func named(pipeline, part string) string { return "shoal." + pipeline + "." + part }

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

// OwnTopics lists the topics that Shoal needs for a generation, with their settings.
func OwnTopics(s *spec.Spec, generation string) []kafka.TopicSpec {
	days := func(n int64) string { return strconv.FormatInt(n*24*time.Hour.Milliseconds(), 10) }
	compacted := func() map[string]string { return map[string]string{"cleanup.policy": "compact"} }
	keptFor := func(n int64) map[string]string {
		return map[string]string{"cleanup.policy": "delete", "retention.ms": days(n)}
	}
	changes := compacted()
	changes["min.compaction.lag.ms"] = days(7)
	changes["delete.retention.ms"] = days(30)
	return []kafka.TopicSpec{
		{Name: ChangesTopic(s.Name), Partitions: s.Shards, Configs: changes},
		{Name: ModelsTopic(s.Name), Partitions: 1, Configs: compacted()},
		{Name: ErasuresTopic(s.Name), Partitions: 1, Configs: compacted()},
		{Name: DeadLettersTopic(s.Name), Partitions: 1, Configs: keptFor(30)},
		{Name: ShardTopic(s.Name, generation), Partitions: s.Shards, Configs: keptFor(7)},
	}
}
