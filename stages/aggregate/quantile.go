package aggregate

import (
	"shoal/internal/spec"
	"shoal/stages/sketch"
)

// quantileOperation is the value that a share `q` of the events lie below.
var quantileOperation = &Operation{
	Name:  spec.Quantile,
	Of:    Number,
	State: rankedState,
	Read:  func(s Summary, f *spec.Feature) float64 { return s.(*rankedValues).Quantile(*f.Q) },
	Check: func(f *spec.Feature) error {
		switch {
		case f.Q == nil:
			return f.Errorf("op", "feature %s: quantile needs `q`, such as 0.9 for the 90th percentile", f.Name)
		case !(*f.Q >= 0 && *f.Q <= 1):
			return f.Errorf("q", "feature %s: `q` is a share from 0 to 1, such as 0.9 for the 90th percentile", f.Name)
		}
		return nil
	},
}

// rankedState is stored once for all the medians and quantiles of one value.
var rankedState = &State{New: func() Summary { return &rankedValues{} }}

type rankedValues struct{ sketch.Quantiles }

func (r *rankedValues) Add(state []byte, in Input) []byte { return r.Quantiles.Add(state, in.Number) }

func (r *rankedValues) Remove(state []byte, in Input) ([]byte, bool) {
	return r.Quantiles.Remove(state, in.Number)
}
