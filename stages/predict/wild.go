package predict

import "shoal/stages/prepare"

// dropWild takes out of a cut-off the users whose amount is wild among those that are not zero.
// Amounts are learned as means, so a single value such as -2147483648 would change every user's prediction.
func (e *Examples) dropWild(c *cutoff, amountOf func(i int) float64) {
	var amounts []float64
	for i := range c.actual {
		amount := amountOf(i)
		if amount != 0 {
			amounts = append(amounts, amount)
		}
	}
	fence := prepare.Fence(amounts)
	if fence == nil {
		return
	}
	// A balance that is seldom negative may still be so by as much as it is ever positive.
	limit := max(fence.High, -fence.Low)
	kept := 0
	for i := range c.actual {
		amount := amountOf(i)
		if amount < -limit || amount > limit {
			continue
		}
		copy(e.row(c, kept), e.row(c, i))
		c.actual[kept] = c.actual[i]
		kept++
	}
	c.rows, c.actual = c.rows[:kept*e.width()], c.actual[:kept]
}
