package learn

import (
	"math"

	"shoal/internal/num"
	"shoal/stages/assign"
	"shoal/stages/feature"
)

// The values of assign.Trait.Level. Each is a claim about a segment's members, which docs/clustering.md spells out.
const (
	levelNone     = "no"
	levelVeryLow  = "very low"
	levelLow      = "low"
	levelMedium   = "medium"
	levelHigh     = "high"
	levelVeryHigh = "very high"
	levelExactly  = "exactly"
	levelAbout    = "about"
	levelBetween  = "between"
	levelLongAgo  = "long ago"
	// These two replace low and high for days since an event, where the days bear them out.
	levelRecent = "recent"
	levelLapsed = "lapsed"

	levelMostly = "mostly"
	levelWith   = "with"
	levelMore   = "more"
	levelOften  = "more often"
	levelRarely = "rarely"
)

// An event is recent for at most recentDays, and a user has lapsed after at least lapsedDays.
const (
	recentDays = 90
	lapsedDays = 14
)

// standard says what share of the members must bear a claim out, and by what factor they must differ from everyone.
type standard struct{ nearlyAll, most, majority, more, often float64 }

// A claim must meet a higher standard to be made than to be kept, so that names do not flicker.
var (
	toMake = standard{nearlyAll: 0.95, most: 0.75, majority: 0.6, more: 1.3, often: 1.7}
	toKeep = standard{nearlyAll: 0.9, most: 0.67, majority: 0.52, more: 1.15, often: 1.4}
)

// mostly reports whether some keys make up over half of a vector, for a majority of a segment's members.
func (w *witness) mostly(segment int, vector string, keys []string, s standard) bool {
	column, _ := w.schema.Find(vector)
	var dominated num.Moments
	for i, label := range w.labels {
		if int(label) == segment {
			part, whole := partOf(w.users[i].Vectors[column.Index], keys...)
			dominated.Add(num.Indicator(part > 0 && part > whole/2))
		}
	}
	return dominated.Mean >= s.majority
}

// holds reports whether a segment's members bear out a claim. For `mostly` on a vector, ask mostly.
func (w *witness) holds(segment int, a aspect, t assign.Trait, s standard) bool {
	v := w.values(a)
	members := v.members[segment]
	switch {
	case len(members) <= v.gaps[segment]:
		return false
	case a.field.Kind == feature.Text:
		return v.textHolds(members, t.Level, s)
	case a.isKey:
		return v.keyHolds(members, t.Level, s)
	}
	return v.numberHolds(members, t, s)
}

func (v *sortedValues) numberHolds(members []float64, t assign.Trait, s standard) bool {
	middle, everyones := rankedAt(members, 0.5), rankedAt(v.all, 0.5)
	bottomFifth, topFifth := rankedAt(v.all, 0.2), rankedAt(v.all, 0.8)
	others := v.medianWithout(members)
	low := middle < everyones && shareBelow(members, others) >= s.most
	high := middle > everyones && shareAbove(members, others) >= s.most
	switch t.Level {
	case levelNone, levelExactly:
		return shareWithin(members, t.Value, t.Value) >= s.nearlyAll
	case levelVeryLow:
		return low && 1-shareAbove(members, bottomFifth) >= s.most
	case levelLow:
		return low
	case levelRecent:
		return low && 1-shareAbove(members, recentDays) >= s.most
	case levelMedium:
		// They must be bunched there, and not merely spread like everyone.
		inside := shareWithin(members, bottomFifth, topFifth)
		return inside >= max(s.most, s.more*shareWithin(v.all, bottomFifth, topFifth))
	case levelHigh:
		return high
	case levelLapsed:
		return high && 1-shareBelow(members, lapsedDays) >= s.most
	case levelVeryHigh:
		return high && 1-shareBelow(members, topFifth) >= s.most
	case levelLongAgo:
		return shareAbove(members, math.MaxFloat64) >= s.most
	case levelAbout:
		leeway := math.Abs(t.Value) / 5
		return shareWithin(members, t.Value-leeway, t.Value+leeway) >= s.most
	case levelBetween:
		return shareWithin(members, t.Value, t.UpTo) >= s.most
	}
	return false
}

func (v *sortedValues) keyHolds(members []float64, level string, s standard) bool {
	having, everyoneHaving := shareAbove(members, 0), shareAbove(v.all, 0)
	switch level {
	case levelWith:
		return having >= s.nearlyAll && having >= s.more*everyoneHaving
	case levelMore:
		usual := num.MomentsOf(v.all).Mean
		return shareAbove(members, usual) >= s.majority && num.MomentsOf(members).Mean >= s.more*usual
	case levelNone:
		// Nearly everyone lacks a rare key, so that alone would say nothing.
		return 1-having >= s.nearlyAll && everyoneHaving >= 1-s.majority
	}
	return frequencyHolds(having, everyoneHaving, level, s)
}

func (v *sortedValues) textHolds(members []float64, level string, s standard) bool {
	having, everyoneHaving := shareAbove(members, 0), shareAbove(v.all, 0)
	switch level {
	case levelMostly:
		return having >= s.nearlyAll
	case levelMore:
		return having >= s.majority && having > everyoneHaving
	}
	return frequencyHolds(having, everyoneHaving, level, s)
}

func frequencyHolds(having, everyoneHaving float64, level string, s standard) bool {
	// A key that hardly anyone has does not describe a segment, whatever its lift.
	const least = 0.05
	switch level {
	case levelOften:
		return having >= least && having >= s.often*everyoneHaving
	case levelRarely:
		return everyoneHaving >= least && having*s.often <= everyoneHaving && having <= 1-s.most
	}
	return false
}
