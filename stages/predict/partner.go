package predict

import "shoal/stages/bgnbd"

const (
	// The partner needs so many users who have had the outcome on two days or more.
	leastRepeaters = 10
	// mostCustomers is more than enough for its seven parameters.
	mostCustomers = 25_000
)

// partner answers from a user's own history, by BG/NBD and gamma-gamma. It needs no horizon to have passed.
type partner struct {
	Timing bgnbd.Timing `json:"timing"`
	// Spend is fitted only for an expected amount.
	Spend bgnbd.Spend `json:"spend,omitzero"`
	// Span is the longest history, in days. A user with no active day counts as silent for that long.
	Span float64 `json:"span"`
}

// fitPartner gives a cut-off its partner, if it can have one, and fills in the partner's answers.
func (e *Examples) fitPartner(c *cutoff) {
	var customers []bgnbd.Customer
	repeaters, span := 0, 0.0
	for i := 0; i < len(c.actual) && len(customers) < mostCustomers; i++ {
		customer, ok := customerOf(e.row(c, i))
		if !ok {
			continue
		}
		customers = append(customers, customer)
		span = max(span, customer.Age)
		if customer.Repeats > 0 {
			repeaters++
		}
	}
	if repeaters < leastRepeaters {
		return
	}
	chance := e.prediction.ChanceOf != nil
	c.partner = &partner{Timing: bgnbd.FitTiming(customers), Span: span}
	if !chance {
		c.partner.Spend = bgnbd.FitSpend(customers)
	}
	for i := range c.actual {
		row := e.row(c, i)
		row[partnerColumn] = c.partner.answer(row, chance, e.prediction.Days())
	}
}

func (p *partner) answer(summary []float32, chance bool, horizon int) float32 {
	customer, ok := customerOf(summary)
	if !ok {
		customer.Age = p.Span
	}
	if chance {
		return float32(p.Timing.Chance(customer, float64(horizon)))
	}
	days := min(p.Timing.Purchases(customer, float64(horizon)), float64(horizon))
	return float32(min(days*p.Spend.Value(customer), 1e30))
}
