package aggregate

import (
	"encoding/binary"
	"math"

	"shoal/internal/spec"
	"shoal/stages/feature"
)

// This file adds operations as a contributor would, but for the line in the list, which a test has to append.
func init() { operations = append(operations, spreadOperation, rarestOperation) }

// spreadOperation is the greatest value less the least. Its state is every value, which no real operation may keep.
var spreadOperation = &Operation{
	Name:  "spread",
	Of:    Number,
	State: &State{New: func() Summary { return &spread{} }},
	Read: func(s Summary, _ *spec.Feature) float64 {
		merged := s.(*spread)
		return merged.greatest - merged.least
	},
}

type spread struct{ least, greatest float64 }

func (s *spread) Add(state []byte, in Input) []byte {
	return binary.LittleEndian.AppendUint64(state, math.Float64bits(in.Number))
}

func (s *spread) Reset() { s.least, s.greatest = math.Inf(1), math.Inf(-1) }

func (s *spread) Merge(state []byte) {
	for ; len(state) >= 8; state = state[8:] {
		value := math.Float64frombits(binary.LittleEndian.Uint64(state))
		s.least, s.greatest = min(s.least, value), max(s.greatest, value)
	}
}

// rarestOperation is the value that the fewest events have.
var rarestOperation = &Operation{
	Name: "rarest",
	Of:   Text,
	Reduce: func(counts []feature.Entry) string {
		rarest := feature.Entry{Value: math.Inf(1)}
		for _, entry := range counts {
			if entry.Value < rarest.Value {
				rarest = entry
			}
		}
		return rarest.Key
	},
}
