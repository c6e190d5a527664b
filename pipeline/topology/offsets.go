package topology

import (
	"fmt"
	"strings"

	"shoal/pipeline/kafka"
	"shoal/state"
)

// Stream names a source partition in the routers' positions and the shards' high-water marks.
func Stream(g *state.Generation, p kafka.Partition) string {
	return fmt.Sprintf("%s/%d/%d", p.Topic, g.Topics[p.Topic].Incarnation, p.Index)
}

// TopicOfStream is the topic that a stream belongs to.
func TopicOfStream(stream string) string {
	topic, _, _ := strings.Cut(stream, "/")
	return topic
}

// SourceOffset is the next record that a generation must read from a source partition.
func SourceOffset(g *state.Generation, positions map[string]state.Position, p kafka.Partition) int64 {
	return max(positions[Stream(g, p)].Offset, g.Topics[p.Topic].Floor[p.Index])
}

// ShardOffset is the first record of the shard topic that a shard's stored rows may lack.
func ShardOffset(topic *state.Topic, index int, progress *state.Progress) int64 {
	if progress.Incarnation != topic.Incarnation {
		return topic.Floor[index]
	}
	return max(progress.Offset, topic.Floor[index])
}
