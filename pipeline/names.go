package pipeline

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/broker"
	"shoal/state"
)

func named(pipeline, part string) string { return "shoal." + pipeline + "." + part }

// ChangesTopic is the topic to which a pipeline publishes its segment changes.
func ChangesTopic(pipeline string) string { return named(pipeline, "changes") }

// ModelsTopic is the topic on which a pipeline announces its segments.
func ModelsTopic(pipeline string) string { return named(pipeline, "models") }

// DeadLettersTopic is the topic for the records that a pipeline rejects.
func DeadLettersTopic(pipeline string) string { return named(pipeline, "dead-letters") }

func erasuresTopic(pipeline string) string { return named(pipeline, "erasures") }

// ShardTopic is the topic between a generation's routers and its workers.
func ShardTopic(pipeline, generation string) string { return named(pipeline, generation+".shards") }

// RouterGroup is the consumer group that reads the source topics for a generation.
func RouterGroup(pipeline, generation string) string { return named(pipeline, generation+".routers") }

// WorkerGroup is the consumer group that reads a generation's shard topic.
func WorkerGroup(pipeline, generation string) string { return named(pipeline, generation+".workers") }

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
func OwnTopics(s *spec.Spec, generation string) []broker.TopicSpec {
	days := func(n int64) string { return strconv.FormatInt(n*24*time.Hour.Milliseconds(), 10) }
	return []broker.TopicSpec{
		{Name: ChangesTopic(s.Name), Partitions: s.Shards, Configs: map[string]string{
			"cleanup.policy": "compact", "min.compaction.lag.ms": days(7), "delete.retention.ms": days(30),
		}},
		{Name: ModelsTopic(s.Name), Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}},
		{Name: erasuresTopic(s.Name), Partitions: 1, Configs: map[string]string{"cleanup.policy": "compact"}},
		{Name: DeadLettersTopic(s.Name), Partitions: 1, Configs: map[string]string{"cleanup.policy": "delete", "retention.ms": days(30)}},
		{Name: ShardTopic(s.Name, generation), Partitions: s.Shards, Configs: map[string]string{"cleanup.policy": "delete", "retention.ms": days(7)}},
	}
}

// streamOf names a source partition in positions and high-water marks.
func streamOf(g *state.Generation, p broker.Partition) string {
	return fmt.Sprintf("%s/%d/%d", p.Topic, g.Topics[p.Topic].Incarnation, p.Index)
}

// sourceOffset is the next record that a generation must read from a source partition.
func sourceOffset(g *state.Generation, positions map[string]state.Position, p broker.Partition) int64 {
	return max(positions[streamOf(g, p)].Offset, g.Topics[p.Topic].Floor[p.Index])
}

// shardOffset is the next record that a shard must read from the shard topic.
func shardOffset(topic *state.Topic, index int, progress *state.Progress) int64 {
	if progress.Incarnation != topic.Incarnation {
		return topic.Floor[index]
	}
	return max(progress.Offset, topic.Floor[index])
}
