package num

import "math"

// Moments accumulates a mean and a variance by Welford's update (Technometrics 4(3), 1962), which stays
// accurate for large, similar values and gives a constant no variance at all. The zero value is empty.
type Moments struct {
	N    float64
	Mean float64
	// Squares is the sum of the squared differences from the mean.
	Squares float64
}

// MomentsOf returns the moments of the values that are not NaN.
func MomentsOf[F Float](values []F) Moments {
	var m Moments
	for _, x := range values {
		if !math.IsNaN(float64(x)) {
			m.Add(float64(x))
		}
	}
	return m
}

// Add counts one value.
func (m *Moments) Add(x float64) {
	m.N++
	gap := x - m.Mean
	m.Mean += gap / m.N
	m.Squares += gap * (x - m.Mean)
}

// Merge counts all of other's values (Chan, Golub and LeVeque, 1979).
func (m *Moments) Merge(other Moments) {
	if other.N == 0 {
		return
	}
	gap := other.Mean - m.Mean
	share := other.N / (m.N + other.N)
	m.Squares += other.Squares + gap*gap*m.N*share
	m.Mean += gap * share
	m.N += other.N
}

// Variance divides by the number of values, and is 0 if there are none.
func (m Moments) Variance() float64 { return m.Squares / max(m.N, 1) }

// Deviation is the root of the Variance.
func (m Moments) Deviation() float64 { return math.Sqrt(m.Variance()) }
