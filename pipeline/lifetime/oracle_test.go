package lifetime

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// oracle knows every committed record and every erasure. It follows the manual, and is as slow as it likes.
type oracle struct {
	// log is in the order of sending, which is also that of the Kafka timestamps unless a clock is wrong.
	log      []sent
	erasures []erasure
}

// sent is a record with its date worked out, and its place in Kafka.
type sent struct {
	record
	offset int64
	sentAt time.Time
	// retried says that the generation rejected the record when it came, and counts it after all.
	retried bool
}

type erasure struct {
	user string
	at   time.Time
	// before is how many records of the log had been sent.
	before int
}

type verdict string

const (
	accepted verdict = "accepted"
	filtered verdict = "filtered"
	rejected verdict = "rejected"
)

func (r sent) verdict() verdict {
	switch {
	case r.garbled:
		return rejected
	case r.topic == visits && r.Shop == "staff":
		return filtered
	case r.Cancelled:
		return accepted
	case r.At.After(r.sentAt.Add(day)), r.rate == badRate:
		return rejected
	}
	return accepted
}

// firstVerdict is the one that the generation's counts keep.
func (r sent) firstVerdict() verdict {
	if r.retried {
		return rejected
	}
	return r.verdict()
}

func (o *oracle) tally() map[verdict]int64 {
	tally := map[verdict]int64{accepted: 0, filtered: 0, rejected: 0}
	for _, r := range o.log {
		tally[r.firstVerdict()]++
	}
	return tally
}

// erased says that the n-th record was sent before its user was forgotten, or is an event dated before then.
func (o *oracle) erased(n int) bool {
	r := o.log[n]
	return slices.ContainsFunc(o.erasures, func(e erasure) bool {
		return e.user == r.User && (n < e.before || !r.Cancelled && !r.At.After(e.at))
	})
}

// remembered returns the accepted records that no erasure covers.
func (o *oracle) remembered() (records []sent) {
	for n, r := range o.log {
		if r.verdict() == accepted && !o.erased(n) {
			records = append(records, r)
		}
	}
	return records
}

// events returns the records that count for each user: those with no id, the winning version of each id,
// and the latest profile.
func (o *oracle) events(s spec) map[string][]record {
	events := map[string][]record{}
	winners := map[[2]string]record{}
	for _, r := range o.remembered() {
		key := [2]string{r.User, r.ID}
		if r.topic == profiles {
			key[1] = profiles
		}
		winner, known := winners[key]
		switch {
		case r.topic == profiles:
			if !r.At.Before(winner.At) {
				winners[key] = r.record
			}
		case r.ID == "":
			events[r.User] = append(events[r.User], r.record)
		case !known || !s.revisions || r.Revision >= winner.Revision:
			winners[key] = r.record
		}
	}
	for _, r := range winners {
		if !r.Cancelled {
			events[r.User] = append(events[r.User], r)
		}
	}
	return events
}

// isActivity is false for a profile, and for a label while a classifier learns from it.
func (s spec) isActivity(r record) bool {
	isLabel := r.topic == labels && slices.Contains(s.learned, "kind")
	return r.topic != profiles && !isLabel
}

// latest is the latest event time, strays apart, or the zero time. The latest events are strays if there are
// at most 100, they are at most a twentieth of all, and the silence before them is over a week and ten usual gaps.
func (o *oracle) latest(s spec) time.Time {
	var times []time.Time
	lastOfDay := map[time.Time]time.Time{}
	for _, r := range o.log {
		if r.verdict() == accepted && !r.Cancelled && s.isActivity(r.record) {
			times = append(times, r.At)
			date := r.At.Truncate(day).UTC()
			lastOfDay[date] = later(lastOfDay[date], r.At)
		}
	}
	days := slices.SortedFunc(maps.Values(lastOfDay), time.Time.Compare)
	days = days[max(len(days)-128, 0):]
	for i := 1; i < len(days); i++ {
		after := len(slices.DeleteFunc(slices.Clone(times), func(at time.Time) bool { return !at.After(days[i-1]) }))
		usualGap := days[i-1].Sub(days[0]) / time.Duration(cmp.Or(i-1, 1))
		silence := days[i].Sub(days[i-1])
		if after <= 100 && after*20 <= len(times) && silence > 7*day && silence/10 > usualGap {
			return days[i-1]
		}
	}
	if len(days) == 0 {
		return time.Time{}
	}
	return days[len(days)-1]
}

// mayHoldClock says that a topic with a real share of the activity has had enough rejects for an alarm.
func (o *oracle) mayHoldClock(s spec, topic string) bool {
	var all, good, bad int
	for _, r := range o.log {
		switch verdict := r.firstVerdict(); {
		case !s.isActivity(r.record):
		case verdict == accepted:
			all++
			if r.topic == topic {
				good++
			}
		case verdict == rejected && r.topic == topic:
			bad++
		}
	}
	return bad >= 50 && good*20 >= all
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// latestBefore is what latest was at an earlier moment.
func (o *oracle) latestBefore(s spec, moment time.Time) time.Time {
	past := oracle{log: slices.DeleteFunc(slices.Clone(o.log), func(r sent) bool { return !r.sentAt.Before(moment) })}
	return past.latest(s)
}
