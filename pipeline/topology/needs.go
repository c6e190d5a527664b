package topology

import (
	"shoal/internal/spec"
	"shoal/state"
)

// Needs is what a pipeline needs of a Kafka cluster and of Redis.
type Needs struct {
	Topics []NeededTopic `json:"topics"`
	Groups []string      `json:"groups"`
	ACLs   []ACL         `json:"acls"`
	// RedisKeys is the pattern of every key.
	RedisKeys string `json:"redis_keys"`
}

// NeededTopic is a topic to create.
type NeededTopic struct {
	Name       string            `json:"name"`
	Partitions int               `json:"partitions"`
	Configs    map[string]string `json:"configs"`
}

// ACL is a right on a topic or group, or on all whose names start with Name.
type ACL struct {
	Resource   string   `json:"resource"`
	Name       string   `json:"name"`
	Prefixed   bool     `json:"prefixed"`
	Operations []string `json:"operations"`
	For        string   `json:"for"`
}

// NeedsOf lists what one generation needs.
func NeedsOf(pipeline string, s *spec.Spec, generation string) *Needs {
	needs := &Needs{
		Groups:    []string{RouterGroup(pipeline, generation), WorkerGroup(pipeline, generation)},
		RedisKeys: state.KeyPattern(pipeline),
	}
	for _, topic := range append(OwnTopics(pipeline, generation, s.Shards), RejectsTopicSpec(pipeline, generation)) {
		needs.Topics = append(needs.Topics, NeededTopic(topic))
	}
	for _, topic := range append(SourceTopics(s), s.LookupTopics()...) {
		needs.ACLs = append(needs.ACLs, ACL{"topic", topic, false, []string{"Describe", "Read"}, "run"})
	}
	if predecessor := Predecessor(pipeline, s); predecessor != "" {
		for _, topic := range []string{ErasuresTopic(predecessor), ModelsTopic(predecessor)} {
			needs.ACLs = append(needs.ACLs, ACL{"topic", topic, false, []string{"Describe", "Read"}, "run"})
		}
	}
	own := named(pipeline, "")
	needs.ACLs = append(needs.ACLs,
		ACL{"topic", own, true, []string{"Describe", "Read", "Write"}, "run"},
		ACL{"group", own, true, []string{"Describe", "Read"}, "run"},
		ACL{"topic", own, true, []string{"DescribeConfigs"}, "checking the topics' settings"},
		ACL{"topic", own, true, []string{"Create"}, "creating the topics, if nobody else does"},
		ACL{"topic", own, true, []string{"Delete"}, "drop"},
		ACL{"group", own, true, []string{"Delete"}, "drop"},
	)
	return needs
}
