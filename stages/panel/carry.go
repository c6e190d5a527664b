package panel

import "shoal/stages/aggregate"

// Carry fills a record from that of an old plan. row is the user's converted aggregates.
//
// The histories of unchanged outcomes are copied. A log cannot be, since its events lack what new features read, so a
// new one starts from the row. It notes how many events the old one had: if as many are read again from the sources,
// they take the row's place, and the user's past is whole.
func (r *Record) Carry(carry *aggregate.Carry, old *Record, row []byte, last int64) {
	_ = r.Load(nil) // nothing cannot be damaged
	if r.panel == nil {
		return
	}
	oldPlan, newPlan := carry.Plans()
	for i, o := range newPlan.Outcomes() {
		for j, before := range oldPlan.Outcomes() {
			if before.Key == o.Key && carry.KeepsOutcome(i) {
				r.Histories[i] = append(r.Histories[i], old.Histories[j]...)
			}
		}
	}
	if !old.Log.Open() {
		return
	}
	base := Base{Last: last, Clock: last, Owed: old.Log.events, OwedUntil: old.Log.lastDay}
	if old.Log.Base != nil {
		base.Owed = max(base.Owed, old.Log.Base.Owed)
	}
	if old.Log.Base != nil && old.Log.Base.Owed == 0 {
		base.Owed = 0 // it never knew how long the past was
	}
	r.Begin(row, base)
}
