// Package bgnbd fits two probability models of repeat buying, which need no outcomes to learn from: BG/NBD for
// how often customers buy and when they leave (Fader, Hardie and Lee, Marketing Science 24(2), 2005), and
// gamma-gamma for how much they spend (Fader, Hardie and Lee, Journal of Marketing Research 42(4), 2005).
package bgnbd

import "math"

// Customer is all that the models need to know of one history. Times are in days from the first purchase.
type Customer struct {
	// Repeats counts the purchases after the first.
	Repeats float64
	// Last is the time of the latest purchase, and Age the time now.
	Last, Age float64
	// Mean is the mean value of a purchase, or 0 if there has been none.
	Mean float64
}

// Timing is the BG/NBD model. While active, a customer buys at a steady rate, which is spread over customers as
// gamma(R, Alpha). After each repeat purchase they leave with a chance that is spread as beta(A, B).
type Timing struct {
	R     float64 `json:"r"`
	Alpha float64 `json:"alpha"`
	A     float64 `json:"a"`
	B     float64 `json:"b"`
}

// Active is the chance that the customer has not left.
func (m Timing) Active(c Customer) float64 {
	if c.Repeats == 0 {
		return 1
	}
	return 1 / (1 + math.Exp(m.logOddsGone(c)))
}

func (m Timing) logOddsGone(c Customer) float64 {
	return math.Log(m.A/(m.B+c.Repeats-1)) + (m.R+c.Repeats)*math.Log((m.Alpha+c.Age)/(m.Alpha+c.Last))
}

// Chance is the chance of a purchase within the horizon.
func (m Timing) Chance(c Customer, horizon float64) float64 {
	return m.Active(c) * (1 - m.silent(c, horizon))
}

// silent is the chance that an active customer buys nothing within the horizon.
func (m Timing) silent(c Customer, horizon float64) float64 {
	return math.Exp(-(m.R + c.Repeats) * math.Log(1+horizon/(m.Alpha+c.Age)))
}

// Purchases is the number expected within the horizon.
//
// It sums, over n, the chance that an active customer would make over n purchases times the chance that they stay
// for n. That equals the paper's equation 10, whose hypergeometric form is singular at A = 1 and overflows for
// frequent buyers.
func (m Timing) Purchases(c Customer, horizon float64) float64 {
	shape, z := m.R+c.Repeats, horizon/(m.Alpha+c.Age+horizon)
	exactly := m.silent(c, horizon) // the negative binomial chance of n purchases
	if exactly == 0 {
		return m.Active(c) * shape * horizon / (m.Alpha + c.Age) // so frequent a buyer is not about to leave
	}
	more, stays, total := 1-exactly, 1.0, 0.0
	for n := 0.0; more*stays > 1e-4*total && n < maxTerms; n++ {
		total += more * stays
		stays *= (m.B + c.Repeats + n) / (m.A + m.B + c.Repeats + n)
		exactly *= z * (shape + n) / (n + 1)
		more -= exactly
	}
	return m.Active(c) * total
}

const maxTerms = 10_000

// Spend is the gamma-gamma model. A purchase's value is gamma(P, ν), and ν is spread over customers
// as gamma(Q, Gamma).
type Spend struct {
	P     float64 `json:"p"`
	Q     float64 `json:"q"`
	Gamma float64 `json:"gamma"`
}

// Value is the expected value of the customer's next purchase: their own mean, drawn towards everyone's.
func (m Spend) Value(c Customer) float64 {
	purchases := c.Repeats + 1
	if c.Mean == 0 {
		purchases = 0
	}
	return m.P * (m.Gamma + purchases*c.Mean) / (m.P*purchases + m.Q - 1)
}
