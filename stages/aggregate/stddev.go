package aggregate

import (
	"shoal/internal/spec"
	"shoal/stages/sketch"
)

// stddevOperation is the sample standard deviation, which needs two events.
var stddevOperation = &Operation{
	Name:  spec.StdDev,
	Of:    Number,
	State: &State{New: func() Summary { return &moments{} }},
	Read:  func(s Summary, _ *spec.Feature) float64 { return s.(*moments).StdDev() },
}

type moments struct{ sketch.Moments }

func (m *moments) Add(state []byte, in Input) []byte { return m.Moments.Add(state, in.Number) }

func (m *moments) Remove(state []byte, in Input) ([]byte, bool) {
	return m.Moments.Remove(state, in.Number)
}
