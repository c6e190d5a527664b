package aggregate

import (
	"shoal/internal/spec"
	"shoal/stages/sketch"
)

// distinctOperation is the number of different values.
var distinctOperation = &Operation{
	Name:  spec.Distinct,
	Of:    NumberOrText,
	Total: true,
	State: &State{New: func() Summary { return &distinctValues{} }},
	Read:  func(s Summary, _ *spec.Feature) float64 { return s.(*distinctValues).Count() },
}

type distinctValues struct{ sketch.Distinct }

func (d *distinctValues) Add(state []byte, in Input) []byte { return d.Distinct.Add(state, hashOf(in)) }

func (d *distinctValues) Remove(state []byte, in Input) ([]byte, bool) {
	return d.Distinct.Remove(state, hashOf(in))
}

func hashOf(in Input) sketch.Hash {
	if in.Text != "" {
		return sketch.HashText(in.Text)
	}
	return sketch.HashNumber(in.Number)
}
