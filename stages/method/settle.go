package method

import (
	"math"
	"slices"
	"time"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/feature"
	"shoal/stages/formula"
)

const (
	day = 24 * time.Hour
	// windowShare is the part of a window for which a move waits by default. A chance run of events takes about that
	// long to fade, while a real change takes several times as long to fill the window.
	windowShare = 1.0 / 6
	// gapsToWait is how many of the users' usual gaps between events a move waits for by default.
	gapsToWait = 2
)

// patience scales and bounds a default wait. The zero patience is for a method whose borders are exact.
type patience struct {
	factor  float64
	longest time.Duration
}

var usualPatience = patience{factor: 1, longest: 30 * day}

// pace is what sets the time over which a segmentation's features waver.
type pace struct {
	// memory is the longest time for which an event counts, among the features that forget.
	memory time.Duration
	// recencies are the features that count the days since an event.
	recencies feature.Schema
	// read lists the features that expressions have led to.
	read []string
}

func (p *pace) wavers() bool { return p.memory > 0 || p.recencies != nil }

// notePace finds the pace of the plan's features together, and lists those that do not waver by themselves.
func (p *Plan) notePace(s *spec.Spec) {
	for _, column := range p.Columns {
		p.pace.add(s, p.Schema, column.Name)
		var own pace
		own.add(s, p.Schema, column.Name)
		if !own.wavers() {
			p.unwavering = append(p.unwavering, column.Name)
		}
	}
}

// add takes in a feature, or those that its expression reads.
func (p *pace) add(s *spec.Spec, schema feature.Schema, name string) {
	i := slices.IndexFunc(s.Features, func(f *spec.Feature) bool { return f.Name == name })
	if i < 0 {
		return
	}
	f := s.Features[i]
	column, _ := schema.Find(name)
	if f.Op == spec.DaysSinceLast && column.Kind == feature.Number {
		p.recencies = append(p.recencies, column)
		return
	}
	// A half-life weighs events as evenly as a window of about three times its length.
	const halfLivesInWindow = 3
	p.memory = max(p.memory, lengthOf(f.Window), halfLivesInWindow*min(f.HalfLife, 1000*day))
	for _, used := range formula.Names(f.Expr) {
		if !slices.Contains(p.read, used) {
			p.read = append(p.read, used)
			p.add(s, schema, used)
		}
	}
}

func lengthOf(w spec.Window) time.Duration {
	units := map[spec.Unit]time.Duration{spec.Hours: time.Hour, spec.Days: day, spec.Weeks: 7 * day, spec.Months: 30 * day}
	return time.Duration(min(w.Periods, 1000)) * units[w.Unit]
}

// Wait returns how long a move must stay right: the spec's `settle` or, for a method that learns where the
// borders lie, a time that suits the features and the users. previous is kept unless it is well off.
func (p *Plan) Wait(users []feature.User, previous time.Duration) time.Duration {
	switch {
	case p.Settle != nil:
		return *p.Settle
	case p.patience.factor == 0 || p.Margin != nil && *p.Margin == 0:
		return 0
	}
	wait := windowShare * float64(p.pace.memory)
	for _, column := range p.pace.recencies {
		wait = max(wait, gapsToWait*medianOf(users, column)*float64(day))
	}
	wait = min(p.patience.factor*wait, float64(p.patience.longest))
	if math.Abs(wait-float64(previous)) < 0.2*wait {
		return previous
	}
	return roundDuration(time.Duration(wait))
}

// medianOf is 0 if no user has a value.
func medianOf(users []feature.User, column feature.Column) float64 {
	values := sortedValues(users, column)
	if len(values) == 0 {
		return 0
	}
	return values[len(values)/2]
}

func sortedValues(users []feature.User, column feature.Column) []float64 {
	values := make([]float64, 0, len(users))
	for i := range users {
		x := users[i].Numbers[column.Index]
		if !math.IsNaN(x) {
			values = append(values, x)
		}
	}
	num.Sort(values)
	return values
}

// roundDuration gives a figure that a person might have written.
func roundDuration(d time.Duration) time.Duration {
	for _, unit := range []time.Duration{day, time.Hour, time.Minute} {
		if d >= 5*unit {
			return d.Round(unit)
		}
	}
	return d.Round(time.Second)
}
