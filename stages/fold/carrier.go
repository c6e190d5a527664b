package fold

import (
	"cmp"
	"slices"

	"shoal/stages/aggregate"
	"shoal/stages/assign"
	"shoal/stages/panel"
)

// Carrier converts rows from one plan to another. Each goroutine needs its own.
type Carrier struct {
	carry    *aggregate.Carry
	from, to *aggregate.Row
	oldSlots int
	// oldSlotOf is, by new slot, the old one whose segments are kept, or -1.
	oldSlotOf         []int
	old               Stored
	oldRecord, record *panel.Record
}

// NewCarrier returns a Carrier that also keeps the users' segments in the segmentations that kept names.
func NewCarrier(carry *aggregate.Carry, oldSlots, newSlots, kept []string) *Carrier {
	oldPlan, newPlan := carry.Plans()
	c := &Carrier{carry: carry, from: oldPlan.NewRow(), to: newPlan.NewRow(), oldSlots: len(oldSlots)}
	c.oldRecord, c.record = panel.NewRecord(panel.New(oldPlan)), panel.NewRecord(panel.New(newPlan))
	for _, name := range newSlots {
		slot := -1
		if slices.Contains(kept, name) {
			slot = slices.Index(oldSlots, name)
		}
		c.oldSlotOf = append(c.oldSlotOf, slot)
	}
	return c
}

// Row converts a user whose parts are in shard. The head that it returns holds its own parts and has no version.
// It is nil if nothing of the user is kept. Both results are valid for good.
func (c *Carrier) Row(shard *Shard, user, head []byte) (row []byte, segments []assign.ID, err error) {
	if err := c.old.Read(head, c.oldSlots); err != nil {
		return nil, nil, userError(user, err)
	}
	if err := c.from.Open(shard, user, c.old.state); err != nil {
		return nil, nil, userError(user, err)
	}
	if err := c.carry.Row(c.to, c.from); err != nil {
		return nil, nil, userError(user, err)
	}
	state, err := c.to.Append(nil)
	if err := cmp.Or(err, c.oldRecord.Load(c.old.Extra)); err != nil {
		return nil, nil, userError(user, err)
	}
	converted := c.convertHead()
	c.record.Carry(c.carry, c.oldRecord, state, c.to.LastActivity())
	converted.Extra, _ = c.record.Append(nil, nil, false)
	placed := slices.ContainsFunc(converted.Segments, func(id assign.ID) bool { return id != 0 })
	if len(state)+len(converted.Extra) == 0 && !placed {
		return nil, nil, nil
	}
	return append(converted.appendFront(nil), state...), converted.Segments, nil
}

func (c *Carrier) convertHead() Stored {
	slots := len(c.oldSlotOf)
	head := Stored{Segments: make([]assign.ID, slots), Pending: make([]assign.Pending, slots), scoredAt: c.old.scoredAt}
	oldStays, stays := c.old.History(nil), make([]Stay, slots)
	for slot, old := range c.oldSlotOf {
		if old >= 0 {
			head.Segments[slot] = c.old.Segments[old]
			head.Pending[slot] = c.old.Pending[old]
			stays[slot] = oldStays[old]
		}
	}
	head.stays = appendStays(nil, stays)
	return head
}
