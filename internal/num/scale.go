package num

import "math"

// Scaler maps x to (x − Centre) · Factor.
type Scaler struct{ Centre, Factor float64 }

// NewScaler returns the scaler that takes centre to 0 and a step of spread to 1.
// A spread that is too small to divide by leaves the size of steps alone.
func NewScaler(centre, spread float64) Scaler {
	const smallestSpread = 1e-100
	if !(spread >= smallestSpread) {
		return Scaler{Centre: centre, Factor: 1}
	}
	return Scaler{Centre: centre, Factor: 1 / spread}
}

// ZScore returns the scaler that gives values with these moments a mean of 0 and a deviation of 1.
func ZScore(m Moments) Scaler { return NewScaler(m.Mean, m.Deviation()) }

// MinMax returns the scaler that takes the least value to 0 and the greatest to 1. It ignores NaN.
func MinMax[F Float](values []F) Scaler {
	low, high := math.Inf(1), math.Inf(-1)
	for _, value := range values {
		if x := float64(value); !math.IsNaN(x) {
			low, high = min(low, x), max(high, x)
		}
	}
	return NewScaler(low, high-low)
}

// Apply scales x.
func (s Scaler) Apply(x float64) float64 { return (x - s.Centre) * s.Factor }
