package trainer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"shoal/state"
)

// An alarm needs this many dead letters, making up this share of a topic's new records.
const (
	alarmRecords = 50
	alarmShare   = 0.9
)

// A topic can hold the clock only if it has carried this share of the pipeline's events.
const holdingShare = 0.1

const clockHolds = ", so the clock holds"

// judgeRejects raises an alarm for a topic on which nearly every record has begun to fail, as after a renamed field.
// It reports whether the clock must hold, because many users would only seem silent.
func (t *trainer) judgeRejects(tallies map[string]state.Tally) (hold bool) {
	// The stored maps are shared with snapshots, so these are copies.
	alarms, judged := map[string]string{}, map[string]state.Tally{}
	maps.Copy(alarms, t.control.Alarms)
	maps.Copy(judged, t.control.Judged)
	for topic, tally := range tallies {
		before := judged[topic]
		good := tally.Accepted + tally.Filtered - before.Accepted - before.Filtered
		bad := tally.DeadLetters() - before.DeadLetters()
		switch {
		case float64(bad) < alarmShare*float64(good+bad) || bad < 0:
			delete(alarms, topic)
		case bad >= alarmRecords:
			cause := commonestCause(before, tally)
			if alarms[topic] == "" {
				t.log.Error("nearly every record is being rejected", zap.String("topic", topic), zap.String("cause", cause))
			}
			alarms[topic] = fmt.Sprintf("nearly every record on %s is being rejected (%s; see `shoal dead-letters`)",
				topic, cause)
		default:
			continue
		}
		judged[topic] = tally
	}
	for topic, alarm := range alarms {
		alarms[topic] = strings.Replace(alarm, clockHolds, "", 1)
		if t.activityShare(topic, tallies) >= holdingShare {
			alarms[topic] += clockHolds
			hold = true
		}
	}
	t.control.Alarms = alarms
	t.control.Judged = judged
	return hold
}

// activityShare is the topic's share of the events so far. Labels and profiles are not events.
func (t *trainer) activityShare(topic string, tallies map[string]state.Tally) float64 {
	events := map[string]int64{}
	for i, source := range t.generation.Spec.Sources {
		if !t.generation.Plan.OnlyLabels(i) && !source.IsProfile() {
			events[source.Topic] = tallies[source.Topic].Accepted
		}
	}
	var all int64
	for _, n := range events {
		all += n
	}
	return float64(events[topic]) / float64(max(all, 1))
}

func commonestCause(before, after state.Tally) string {
	growth := func(cause string) int64 { return after.Rejected[cause] - before.Rejected[cause] }
	causes := slices.Sorted(maps.Keys(after.Rejected))
	return slices.MaxFunc(causes, func(a, b string) int { return cmp.Compare(growth(a), growth(b)) })
}
