package aggregate

import "shoal/internal/spec"

// medianOperation is the middle value, or the mean of the two in the middle.
var medianOperation = &Operation{
	Name:  spec.Median,
	Of:    Number,
	State: rankedState,
	Read:  func(s Summary, _ *spec.Feature) float64 { return s.(*rankedValues).Quantile(0.5) },
}
