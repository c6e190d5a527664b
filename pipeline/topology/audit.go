package topology

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"shoal/pipeline/kafka"
)

// Flaw is a setting of one of a pipeline's own topics that differs from what it needs.
type Flaw struct {
	Problem string
	// Unsafe means that data would be lost or refused, so the pipeline must not run.
	Unsafe bool
	// Fix is a command of Apache Kafka's that puts it right, given the variable BROKERS.
	Fix string
}

// AlterCommand is the command that gives a topic the settings.
func AlterCommand(topic string, settings map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		pairs = append(pairs, name+"="+settings[name])
	}
	return "kafka-configs.sh --bootstrap-server $BROKERS --alter --entity-type topics --entity-name " + topic +
		" --add-config " + strings.Join(pairs, ",")
}

// Audit compares a topic's settings with those wanted. A setting that the broker does not report is taken on trust.
func Audit(wanted kafka.TopicSpec, actual map[string]string) []Flaw {
	fix := AlterCommand(wanted.Name, wanted.Configs)
	policy := actual["cleanup.policy"]
	keyed := wanted.Configs["cleanup.policy"] == "compact"
	keptForEver := actual["retention.ms"] == "-1" && cmp.Or(actual["retention.bytes"], "-1") == "-1"
	switch {
	case keyed && strings.Contains(policy, "delete") && !keptForEver:
		problem := fmt.Sprintf("topic %s has cleanup.policy=%s, so Kafka would delete records that must be kept for ever",
			wanted.Name, policy)
		return []Flaw{{problem, true, fix}}
	case !keyed && strings.Contains(policy, "compact"):
		problem := fmt.Sprintf("topic %s has cleanup.policy=%s, so Kafka would refuse or drop its records",
			wanted.Name, policy)
		return []Flaw{{problem, true, fix}}
	}
	var flaws []Flaw
	for _, name := range slices.Sorted(maps.Keys(wanted.Configs)) {
		if shorter(actual[name], wanted.Configs[name]) {
			problem := fmt.Sprintf("topic %s has %s=%s, so %s", wanted.Name, name, actual[name], ifShorter[name])
			flaws = append(flaws, Flaw{problem, false, fix})
		}
	}
	return flaws
}

var ifShorter = map[string]string{
	"retention.ms":          "its records go sooner than a restore or a retry may need them",
	"min.compaction.lag.ms": "a consumer that falls behind misses intermediate changes",
	"delete.retention.ms":   "a consumer that falls behind misses removals",
}

// shorter compares two times in milliseconds, where a negative one is for ever.
func shorter(actual, wanted string) bool {
	have, err := strconv.ParseInt(actual, 10, 64)
	want, _ := strconv.ParseInt(wanted, 10, 64) // a setting that is no number gives 0
	return err == nil && have >= 0 && have < want
}

// AuditPartitions finds fault with a topic that needs one partition for each shard and has another number.
func AuditPartitions(wanted kafka.TopicSpec, actual int) []Flaw {
	if actual == wanted.Partitions || wanted.Partitions == 1 && !perShard(wanted.Name) {
		return nil
	}
	fix := fmt.Sprint("--alter --partitions ", wanted.Partitions)
	if actual > wanted.Partitions {
		fix = "--delete"
	}
	problem := fmt.Sprintf("topic %s has %d partitions and the spec has %d shards; "+
		"change the spec if the pipeline has run, and otherwise the topic", wanted.Name, actual, wanted.Partitions)
	return []Flaw{{problem, true, "kafka-topics.sh --bootstrap-server $BROKERS --topic " + wanted.Name + " " + fix}}
}

func perShard(topic string) bool {
	return strings.HasSuffix(topic, ".changes") || strings.HasSuffix(topic, ".shards")
}
