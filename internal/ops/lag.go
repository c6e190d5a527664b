package ops

import (
	"slices"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
)

// lagClock turns offsets into seconds, by remembering where the partitions ended at earlier readings.
// Unlike the age of the last record read, this grows when a reader is stuck and stays 0 on a quiet topic.
type lagClock struct{ readings []reading }

type reading struct {
	at        time.Time
	positions map[kafka.Partition]query.Position
}

const keptReadings = 128

func (c *lagClock) observe(now time.Time, positions map[kafka.Partition]query.Position) time.Duration {
	c.readings = slices.DeleteFunc(append(c.readings, reading{now, positions}), func(r reading) bool {
		for partition, then := range r.positions {
			if current, read := positions[partition]; read && current.Offset < min(then.End, current.End) {
				return false
			}
		}
		return true
	})
	if len(c.readings) > keptReadings { // thin them out, keeping the oldest
		for i := range keptReadings / 2 {
			c.readings[i] = c.readings[2*i]
		}
		c.readings = c.readings[:keptReadings/2]
	}
	if len(c.readings) == 0 {
		return 0
	}
	return now.Sub(c.readings[0].at)
}
