package predict

import (
	"cmp"
	"math"
	"slices"

	"shoal/stages/bgnbd"
)

// History is one user's outcome on each day on which it was not zero, oldest first.
type History []Day

// Day is an outcome's total over one day.
type Day struct {
	// Number counts days from 1970-01-01, in the spec's time zone.
	Number int32
	// Units are ten-thousandths, so that totals are exact in any order and an amendment undoes its event.
	Units int64
}

// UnitsInOne is the Units of an amount of 1.
const UnitsInOne = 10_000

// Add returns the history with units added to a day. It reuses h's memory.
func (h History) Add(day int32, units int64) History {
	at, found := slices.BinarySearchFunc(h, day, compareDay)
	if !found {
		h = slices.Insert(h, at, Day{Number: day})
	}
	h[at].Units += units
	if h[at].Units == 0 {
		h = slices.Delete(h, at, at+1)
	}
	return h
}

func compareDay(d Day, number int32) int { return cmp.Compare(d.Number, number) }

// Between returns the days that are later than after, and no later than until.
func (h History) Between(after, until int32) History {
	for len(h) > 0 && h[len(h)-1].Number > until {
		h = h[:len(h)-1]
	}
	for len(h) > 0 && h[0].Number <= after {
		h = h[1:]
	}
	return h
}

// Total adds up the days.
func (h History) Total() float64 {
	units := 0.0
	for _, d := range h {
		units += float64(d.Units)
	}
	return units / UnitsInOne
}

// The numbers that summarise a history. An active day is one whose total is above zero.
const (
	sinceLast = iota
	sinceFirst
	activeDays
	meanAmount
	totalAmount
	lastHorizon
	fastDays
	slowDays
	fastAmount
	slowAmount
	// SummaryWidth is how many numbers there are.
	SummaryWidth
)

// SummaryNames names the numbers of a summary.
var SummaryNames = [SummaryWidth]string{
	sinceLast:   "outcome.days_since_last",
	sinceFirst:  "outcome.days_since_first",
	activeDays:  "outcome.days_active",
	meanAmount:  "outcome.per_active_day",
	totalAmount: "outcome.total",
	lastHorizon: "outcome.last_horizon",
	fastDays:    "outcome.days_active_fast_decay",
	slowDays:    "outcome.days_active_slow_decay",
	fastAmount:  "outcome.total_fast_decay",
	slowAmount:  "outcome.total_slow_decay",
}

// Summarizer turns histories into the inputs of a prediction. It is immutable.
type Summarizer struct {
	horizon int32
	// decays holds, for each age in days, what is left under a half-life of a third of the horizon, and of all of it.
	decays []struct{ fast, slow float64 }
}

// NewSummarizer is for a horizon of that many days.
func NewSummarizer(horizon int) *Summarizer {
	s := &Summarizer{horizon: int32(horizon)}
	s.decays = make([]struct{ fast, slow float64 }, max(12*horizon, 90))
	for age := range s.decays {
		s.decays[age].fast = math.Exp2(-3 * float64(age) / float64(horizon))
		s.decays[age].slow = math.Exp2(-float64(age) / float64(horizon))
	}
	return s
}

// Memory is how many days of history can affect a summary.
func (s *Summarizer) Memory() int32 { return int32(len(s.decays)) }

// Summarize writes SummaryWidth numbers that describe the history as it stood on a day.
func (s *Summarizer) Summarize(dst []float64, h History, today int32) {
	summary := (*[SummaryWidth]float64)(dst)
	*summary = [SummaryWidth]float64{sinceLast: math.NaN(), sinceFirst: math.NaN()}
	for _, d := range h.Between(today-s.Memory(), today) {
		age, amount := today-d.Number, float64(d.Units)/UnitsInOne
		decay := s.decays[age]
		summary[totalAmount] += amount
		summary[fastAmount] += amount * decay.fast
		summary[slowAmount] += amount * decay.slow
		if age < s.horizon {
			summary[lastHorizon] += amount
		}
		if amount <= 0 {
			continue
		}
		if summary[activeDays] == 0 {
			summary[sinceFirst] = float64(age)
		}
		summary[sinceLast] = float64(age)
		summary[activeDays]++
		summary[fastDays] += decay.fast
		summary[slowDays] += decay.slow
	}
	if summary[activeDays] > 0 {
		summary[meanAmount] = summary[totalAmount] / summary[activeDays]
	}
}

// customerOf reads a summary as a buyer's history, and reports whether it has an active day.
func customerOf(summary []float32) (bgnbd.Customer, bool) {
	if summary[activeDays] == 0 || math.IsNaN(float64(summary[sinceFirst]+summary[sinceLast])) {
		return bgnbd.Customer{}, false
	}
	first, last := float64(summary[sinceFirst]), float64(summary[sinceLast])
	return bgnbd.Customer{
		Repeats: float64(summary[activeDays]) - 1,
		Last:    max(first-last, 0),
		Age:     first,
		Mean:    max(float64(summary[meanAmount]), 0),
	}, true
}
