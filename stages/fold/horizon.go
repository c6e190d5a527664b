package fold

import "shoal/stages/aggregate"

// Horizon is a time that Latest will never be before, whatever events are still to come. Latest can go back:
// a trial event dated today sets it, until last year's history shows that event to be a stray. So a row must
// keep whatever could affect a feature at the horizon. In a steady stream the two are the same.
func (t *Timeline) Horizon() int64 {
	if t.total <= mostStrays {
		return aggregate.NoTime
	}
	// A later event on the same day can lengthen a silence.
	const possibleSilence = shortestSilence - aggregate.Day
	last, later := len(t.days)-1, int64(0)
	for i := last; i > 0; i-- {
		later += t.days[i].count
		if later > mostStrays {
			break
		}
		if t.days[i].latest-t.days[i-1].latest > possibleSilence {
			last = i - 1
		}
	}
	return t.days[last].latest
}
