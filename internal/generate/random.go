package generate

import (
	"math"

	"shoal/internal/num"
)

const golden = 0x9e3779b97f4a7c15

// normal is the Irwin-Hall approximation from four 16-bit uniforms. It stays within ±3.5.
func normal(bits uint64) float64 {
	sum := bits&0xffff + bits>>16&0xffff + bits>>32&0xffff + bits>>48
	return (float64(sum)/0xffff - 2) * math.Sqrt(3)
}

func logNormal(bits uint64, sigma float64) float64 { return math.Exp(sigma * normal(bits)) }

// pick returns the index that u, uniform on [0, 1), selects in proportion to the weights.
func pick(weights []float64, u float64) int {
	u *= total(weights)
	for i, weight := range weights {
		u -= weight
		if u < 0 {
			return i
		}
	}
	return len(weights) - 1
}

func total(weights []float64) (sum float64) {
	for _, weight := range weights {
		sum += weight
	}
	return sum
}

type random uint64

func (r *random) bits() uint64 {
	*r += golden
	return num.Mix(uint64(*r))
}

func (r *random) unit() float64                { return num.Unit(r.bits()) }
func (r *random) below(n int) int              { return int(r.unit() * float64(n)) }
func (r *random) chance(p float64) bool        { return r.unit() < p }
func (r *random) factor(sigma float64) float64 { return logNormal(r.bits(), sigma) }

// rank draws from 0..n-1 with probability falling as 1/(rank+flat): Zipf's law with a flattened head.
func (r *random) rank(n int, flat float64) int {
	return min(int(flat*math.Exp(r.unit()*math.Log1p(float64(n)/flat))-flat), n-1)
}

// round rounds x up or down at random, keeping its mean.
func (r *random) round(x float64) int { return int(x + r.unit()) }
