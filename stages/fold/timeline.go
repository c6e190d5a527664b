package fold

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"slices"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
)

// Timeline summarises event times well enough to tell the latest real one from a few stray
// dates. It does not depend on the order of events, nor on how they are split among shards.
type Timeline struct {
	days  []activeDay // the latest ones, oldest first
	total int64
	// Volume counts the bytes of events that the panel has been offered. Once merged, it is that of the fullest shard.
	Volume int64
}

type activeDay struct{ day, latest, count int64 }

const (
	keptDays = 128
	// The latest events are strays if they number at most mostStrays and a twentieth of all,
	// and follow a silence of over shortestSilence that is also ten times the usual gap.
	mostStrays      = 100
	shortestSilence = 7 * aggregate.Day
)

// Observe counts an event.
func (t *Timeline) Observe(at int64) {
	t.total++
	t.add(activeDay{aggregate.DayOf(at), at, 1})
}

func (t *Timeline) add(d activeDay) {
	if len(t.days) == keptDays && d.day < t.days[0].day {
		return
	}
	at := len(t.days) - 1
	if at >= 0 {
		at -= int(t.days[at].day - d.day) // right whenever no day since has been quiet
	}
	if at < 0 || at >= len(t.days) || t.days[at].day != d.day {
		var known bool
		at, known = slices.BinarySearchFunc(t.days, d.day, func(held activeDay, day int64) int {
			return cmp.Compare(held.day, day)
		})
		if !known {
			if len(t.days) == keptDays {
				t.days, at = slices.Delete(t.days, 0, 1), at-1
			}
			t.days = slices.Insert(t.days, at, d)
			return
		}
	}
	held := &t.days[at]
	held.latest, held.count = max(held.latest, d.latest), held.count+d.count
}

// Merge adds another shard's events.
func (t *Timeline) Merge(other *Timeline) {
	t.total += other.total
	t.Volume = max(t.Volume, other.Volume)
	for _, d := range other.days {
		t.add(d)
	}
}

// Latest is the latest event time, strays apart, or aggregate.NoTime. The caller caps it at the wall clock.
func (t *Timeline) Latest() int64 {
	if len(t.days) == 0 {
		return aggregate.NoTime
	}
	last, later := len(t.days)-1, int64(0)
	for i := last; i > 0; i-- {
		later += t.days[i].count
		if later > min(mostStrays, t.total/20) {
			break
		}
		usualGap := (t.days[i-1].latest - t.days[0].latest) / int64(max(i-1, 1))
		if t.days[i].latest-t.days[i-1].latest > max(shortestSilence, 10*usualGap) {
			last = i - 1
		}
	}
	return t.days[last].latest
}

// MarshalText stores the timeline compactly, as every commit carries it.
func (t *Timeline) MarshalText() ([]byte, error) {
	packed := binary.AppendUvarint(binary.AppendVarint(nil, t.total), uint64(len(t.days)))
	previous := int64(0)
	for _, d := range t.days {
		packed = binary.AppendVarint(binary.AppendVarint(packed, d.latest-previous), d.count)
		previous = d.latest
	}
	if t.Volume > 0 {
		packed = binary.AppendVarint(packed, t.Volume)
	}
	return base64.StdEncoding.AppendEncode(nil, packed), nil
}

// UnmarshalText reads what MarshalText stored.
func (t *Timeline) UnmarshalText(text []byte) error {
	packed, err := base64.StdEncoding.AppendDecode(nil, text)
	r, latest := wire.NewReader(packed), int64(0)
	*t = Timeline{total: r.Int()}
	for range r.Count() {
		latest += r.Int()
		t.add(activeDay{aggregate.DayOf(latest), latest, r.Int()})
	}
	if r.Len() > 0 {
		t.Volume = r.Int()
	}
	return cmp.Or(err, r.Err())
}
