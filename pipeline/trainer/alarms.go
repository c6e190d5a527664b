package trainer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"shoal/state"
)

// An alarm needs this many dead letters, making up this share of a topic's new records.
const (
	alarmRecords = 50
	alarmShare   = 0.9
)

// judgeRejects raises an alarm for a topic on which nearly every record has begun to fail, as after a renamed field.
func (t *trainer) judgeRejects(tallies map[string]state.Tally) {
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
				t.log.Error("nearly every record is being rejected; the clock holds",
					zap.String("topic", topic), zap.String("cause", cause))
			}
			alarms[topic] = fmt.Sprintf(
				"nearly every record on %s is being rejected (%s), so the clock holds; see `shoal dead-letters`", topic, cause)
		default:
			continue
		}
		judged[topic] = tally
	}
	t.control.Alarms = alarms
	t.control.Judged = judged
}

func commonestCause(before, after state.Tally) string {
	growth := func(cause string) int64 { return after.Rejected[cause] - before.Rejected[cause] }
	causes := slices.Sorted(maps.Keys(after.Rejected))
	return slices.MaxFunc(causes, func(a, b string) int { return cmp.Compare(growth(a), growth(b)) })
}
