package aggregate

import "slices"

// KeepsOutcome reports whether the old plan has one of the new plan's outcomes, over fields that give the same values.
func (c *Carry) KeepsOutcome(index int) bool { return c.keptOutcomes[index] }

func (c *Carry) matchOutcomes() {
	c.keptOutcomes = make([]bool, len(c.new.outcomes))
	for _, p := range c.new.predictions {
		o, described := c.new.outcomes[p.Outcome], p.Spec.Outcome()
		m := c.sources[o.Source]
		c.keptOutcomes[p.Outcome] = m != nil &&
			slices.ContainsFunc(c.old.outcomes, func(old Outcome) bool { return old.Key == o.Key }) &&
			m.sameExpression(described.Of, described.Of) &&
			m.sameExpression(described.Where, described.Where)
	}
}

// appendShares appends an event's shares of the outcomes that are kept, or else of those that are not.
// The others are known to be 0.
func (c *Carry) appendShares(dst []byte, shares Shares, kept bool) []byte {
	for i, o := range c.new.outcomes {
		units, known := shares.Of(o.Key)
		if c.keptOutcomes[i] != kept {
			units = 0
		}
		if known {
			dst = AppendUnits(append(dst, o.Key[:]...), units)
		}
	}
	return dst
}

// Masked reports whether e feeds only some cells, as a Carry's events do.
func (e Event) Masked() bool { return e[0]&maskedBit != 0 }

// Unmasked returns the event as it was before a Carry restricted it, its shares of outcomes apart.
func (p *Plan) Unmasked(e Event) Event {
	var v version
	if !e.Masked() || p.readVersion(&v, e) != nil {
		return e
	}
	v.mask = nil
	return v.appendEvent(nil, p.sources[e.Source()])
}
