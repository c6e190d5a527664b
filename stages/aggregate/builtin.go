package aggregate

import "shoal/internal/spec"

// The operations whose state is one or two numbers. They are the common case, so cell.go handles them without calls.
var (
	countOperation = &Operation{Name: spec.Count, Of: OptionalNumber, Decays: true, Total: true, cell: counting}
	sumOperation   = &Operation{Name: spec.Sum, Of: Number, Decays: true, Total: true, cell: summing}
	meanOperation  = &Operation{Name: spec.Mean, Of: Number, Decays: true, cell: summing, divisor: byEvents}

	minOperation   = &Operation{Name: spec.Min, Of: Number, cell: least}
	maxOperation   = &Operation{Name: spec.Max, Of: Number, cell: greatest}
	firstOperation = &Operation{Name: spec.First, Of: NumberOrText, cell: firstNumber, textCell: firstText}
	lastOperation  = &Operation{Name: spec.Last, Of: NumberOrText, cell: lastNumber, textCell: lastText}

	daysSinceFirstOperation = &Operation{Name: spec.DaysSinceFirst, cell: earliest}
	daysSinceLastOperation  = &Operation{Name: spec.DaysSinceLast, cell: latest}

	periodsActiveOperation = &Operation{Name: spec.PeriodsActive, NeedsWindow: true, Total: true, cell: seen}
	perPeriodOperation     = &Operation{
		Name: spec.PerPeriod, Of: OptionalNumber, NeedsWindow: true, Total: true, cell: summing, divisor: byActivePeriods,
	}
)

// divisor is what an operation divides its cell by.
type divisor uint8

const (
	undivided divisor = iota
	byEvents
	byActivePeriods
)
