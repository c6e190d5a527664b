package aggregate

import (
	"shoal/internal/spec"
	"shoal/stages/feature"
)

// topOperation is the most frequent value. A tie goes to the one that sorts first.
//
// It counts every value, as `by` does. The small summaries of frequent values either depend on the order of events,
// as Misra and Gries's does, or can miss the answer, as a sample does when many events share a date.
var topOperation = &Operation{
	Name: spec.Top,
	Of:   Text,
	Reduce: func(counts []feature.Entry) string {
		var top feature.Entry
		for _, entry := range counts {
			overflow := len(counts) > MaxEntries && entry.Key == OtherEntry
			if entry.Value > top.Value && !overflow {
				top = entry
			}
		}
		return top.Key
	},
}
