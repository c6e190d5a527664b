package lifetime

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"
	"time"
)

// value is what the oracle expects of a number or a text. The zero value is a missing one.
type value struct {
	present bool
	number  float64
	// slack is how far off the number may be, besides the last few digits.
	slack float64
	text  string
}

func number(n float64) value { return value{present: true, number: n} }

// expected is a user's features. A feature with no `by` has one entry, under the empty key.
type expected map[string]map[string]value

// reading is the events that feed one feature, or one entry of it, and the moment at which it is read.
type reading struct {
	feature
	events []record
	at     time.Time
	zone   *time.Location
	// activePeriods counts the window's periods in which the user had an event of any source.
	activePeriods int
}

var operations = map[string]func(reading) value{
	"count": func(r reading) value { return r.total(one) },
	"sum":   func(r reading) value { return r.total(r.number) },
	"mean":  reading.mean,
	"min":   func(r reading) value { return r.extreme(-1, r.byValue) },
	"max":   func(r reading) value { return r.extreme(+1, r.byValue) },
	"first": func(r reading) value { return r.extreme(-1, r.byTime) },
	"last":  func(r reading) value { return r.extreme(+1, r.byTime) },

	"distinct": func(r reading) value { return number(float64(len(r.frequencies()))) },
	"median":   func(r reading) value { return r.interpolate(0.5) },
	"quantile": func(r reading) value { return r.interpolate(r.quantile) },
	"stddev":   reading.deviation,
	"top":      reading.commonest,

	"days_since_first": func(r reading) value { return r.daysSince(slices.MinFunc) },
	"days_since_last":  func(r reading) value { return r.daysSince(slices.MaxFunc) },
	"periods_active":   func(r reading) value { return number(float64(r.periodsWith(r.events))) },
	"per_period": func(r reading) value {
		if r.of == "" {
			return divide(r.total(one), float64(max(r.activePeriods, 1)))
		}
		return divide(r.total(r.number), float64(max(r.activePeriods, 1)))
	},
}

var operationNames = slices.Sorted(maps.Keys(operations))

// featuresOf evaluates a user at the later of the clock and their last event.
func featuresOf(s spec, zone *time.Location, events []record, clock time.Time) expected {
	activity := slices.DeleteFunc(slices.Clone(events), func(e record) bool { return !s.isActivity(e) })
	at := clock
	for _, e := range activity {
		at = later(at, e.At)
	}
	features := expected{}
	for _, f := range s.features() {
		r := reading{feature: f, at: at, zone: zone}
		r.activePeriods = r.periodsWith(activity)
		byKey := map[string][]record{}
		if f.by == "" {
			byKey[""] = nil
		}
		for _, e := range events {
			if r.takes(e) {
				for _, key := range f.keys(e) {
					byKey[key] = append(byKey[key], e)
				}
			}
		}
		features[f.name] = map[string]value{}
		for key, some := range byKey {
			r.events = some
			features[f.name][key] = operations[f.op](r)
		}
	}
	features["basket"] = map[string]value{"": divide(features["spend"][""], features["bookings"][""].number)}
	return features
}

// hasSegments says that some event of the user's is in the window of a feature that reads its source.
func hasSegments(s spec, zone *time.Location, events []record, clock time.Time) bool {
	for _, f := range s.features() {
		r := reading{feature: f, at: clock, zone: zone}
		for _, e := range events {
			if s.isActivity(e) && r.takes(e) && len(f.keys(e)) > 0 {
				return true
			}
		}
	}
	return false
}

func (r reading) takes(e record) bool {
	switch {
	case e.topic != r.source, r.of == "tip" && e.Tip == nil:
		return false
	case r.where == "amount > 50" && e.Amount <= 50, r.where == `shop == "s1"` && e.Shop != "s1":
		return false
	}
	return r.inWindow(e)
}

func (f feature) keys(e record) []string {
	switch f.by {
	case "shop":
		return []string{e.Shop}
	case "tags":
		return strings.FieldsFunc(e.Tags, func(c rune) bool { return c == '|' })
	}
	return []string{""}
}

// periodStart is the start of the calendar period that holds a time, as the zone's clocks show it.
func (r reading) periodStart(at time.Time) time.Time {
	local := at.In(r.zone)
	date := time.Date(local.Year(), local.Month(), local.Day(), 0, 0, 0, 0, time.UTC)
	switch r.window.unit {
	case "hours":
		// No hour is skipped or repeated when the clocks change.
		return at.Truncate(time.Minute).Add(-time.Duration(local.Minute()) * time.Minute).UTC()
	case "weeks":
		for date.Weekday() != time.Monday {
			date = date.Add(-day)
		}
	case "months":
		return date.AddDate(0, 0, 1-date.Day())
	}
	return date
}

func (r reading) inWindow(e record) bool {
	first, back := r.periodStart(r.at), r.window.periods-1
	switch r.window.unit {
	case "":
		return true
	case "hours":
		first = first.Add(-time.Duration(back) * time.Hour)
	case "days":
		first = first.AddDate(0, 0, -back)
	case "weeks":
		first = first.AddDate(0, 0, -7*back)
	case "months":
		first = first.AddDate(0, -back, 0)
	}
	return !r.periodStart(e.At).Before(first)
}

func (r reading) periodsWith(events []record) int {
	periods := map[time.Time]bool{}
	for _, e := range events {
		if r.inWindow(e) {
			periods[r.periodStart(e.At)] = true
		}
	}
	return len(periods)
}

func one(record) float64 { return 1 }

func (f feature) number(e record) float64 {
	switch f.of {
	case "tip":
		return *e.Tip
	case "rate":
		return e.rateAsNumber()
	}
	return e.Amount
}

// total adds with no rounding, so huge values that cancel leave the small ones whole. Decay cannot be that exact.
func (r reading) total(term func(record) float64) value {
	sum, slack := new(big.Float).SetPrec(2000), 0.0
	for _, e := range r.events {
		x := term(e)
		if r.halfLife > 0 {
			x *= math.Pow(0.5, r.at.Sub(e.At).Hours()/r.halfLife.Hours())
			slack += 1e-9 * math.Abs(x)
		}
		sum.Add(sum, big.NewFloat(x))
	}
	total, _ := sum.Float64()
	return value{present: true, number: total, slack: slack}
}

// mean is taken at the latest event. It is the same at any time, but decades later every decayed weight rounds to 0.
func (r reading) mean() value {
	if len(r.events) > 0 {
		r.at = slices.MaxFunc(r.events, r.byTime).At
	}
	return divide(r.total(r.number), r.total(one).number)
}

func divide(v value, by float64) value {
	if by == 0 {
		return value{}
	}
	return value{present: true, number: v.number / by, slack: v.slack / by}
}

func (r reading) byValue(a, b record) int {
	if r.of == "shop" {
		return strings.Compare(a.Shop, b.Shop)
	}
	return cmp.Compare(r.number(a), r.number(b))
}

func (r reading) byTime(a, b record) int { return cmp.Or(a.At.Compare(b.At), r.byValue(a, b)) }

func (r reading) extreme(direction int, order func(a, b record) int) value {
	if len(r.events) == 0 {
		return value{}
	}
	e := slices.MaxFunc(r.events, func(a, b record) int { return direction * order(a, b) })
	if r.of == "shop" {
		return value{present: true, text: e.Shop}
	}
	return number(r.number(e))
}

func (r reading) daysSince(choose func([]record, func(a, b record) int) record) value {
	if len(r.events) == 0 {
		return value{}
	}
	return number(r.at.Sub(choose(r.events, r.byTime).At).Hours() / 24)
}

func (r reading) frequencies() map[string]int {
	counts := map[string]int{}
	for _, e := range r.events {
		if r.of == "shop" {
			counts[e.Shop]++
		} else {
			counts[fmt.Sprint(r.number(e))]++
		}
	}
	return counts
}

func (r reading) commonest() (top value) {
	counts := r.frequencies()
	for _, text := range slices.Sorted(maps.Keys(counts)) {
		if counts[text] > counts[top.text] {
			top = value{present: true, text: text}
		}
	}
	return top
}

func (r reading) interpolate(q float64) value {
	if len(r.events) == 0 {
		return value{}
	}
	sorted := slices.SortedFunc(slices.Values(r.events), r.byValue)
	rank := q * float64(len(sorted)-1)
	below, above := r.number(sorted[int(rank)]), r.number(sorted[int(math.Ceil(rank))])
	return number(below + (above-below)*(rank-math.Floor(rank)))
}

func (r reading) deviation() value {
	n := float64(len(r.events))
	if n < 2 {
		return value{}
	}
	mean := r.total(r.number).number / n
	squares := r.total(func(e record) float64 { return math.Pow(r.number(e)-mean, 2) })
	return number(math.Sqrt(squares.number / (n - 1)))
}

// matches compares a value with one from JSON.
func (v value) matches(got any) bool {
	switch got := got.(type) {
	case float64:
		return v.present && v.text == "" && math.Abs(got-v.number) <= v.slack+1e-9*max(math.Abs(v.number), 1)
	case string:
		return got == v.text
	}
	return !v.present && got == nil
}
