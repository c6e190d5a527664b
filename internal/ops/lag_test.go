package ops

import (
	"testing"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
)

func TestLagInSecondsFollowsTheSlowestPartition(t *testing.T) {
	var clock lagClock
	for second, step := range []struct{ offset, end, lag int64 }{
		{5, 5, 0}, {5, 5, 0}, {5, 9, 0}, {5, 12, 1}, {7, 12, 2}, {9, 12, 2}, {12, 12, 0},
	} {
		busy := query.Position{Offset: int64(second) * 100, End: int64(second) * 100}
		positions := map[kafka.Partition]query.Position{{Index: 0}: busy, {Index: 1}: {Offset: step.offset, End: step.end}}
		if got := clock.observe(time.Unix(int64(second), 0), positions); got != time.Duration(step.lag)*time.Second {
			t.Errorf("second %d: %v, want %d s", second, got, step.lag)
		}
	}
	for second := range int64(1000) {
		if got := clock.observe(time.Unix(second, 0),
			map[kafka.Partition]query.Position{{}: {End: 1}}); got != time.Duration(second)*time.Second ||
			len(clock.readings) > keptReadings {
			t.Fatalf("stuck for %d s: %v, from %d readings", second, got, len(clock.readings))
		}
	}
}
