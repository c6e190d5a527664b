package aggregate

import (
	"cmp"
	"math"
	"slices"

	"shoal/internal/wire"
)

// Row replaces the contents of to, a row of the new plan, with what it can keep of from, a row of the old.
// Its Append then gives state that needs no shard.
func (c *Carry) Row(to, from *Row) error {
	from.settle()
	to.reset(nil, nil)
	to.origin, to.begun, to.last = from.origin, from.begun, from.last
	to.unsettled = true
	for _, g := range c.new.groups {
		old := c.groups[g.index].old
		switch {
		case old == nil:
		case !g.keyed():
			if old.archived {
				c.copyBuckets(to, from, g, "", from.archivedBuckets(old))
			}
			c.copyBuckets(to, from, g, "", from.groups[old.index].buckets)
		default:
			for key, series := range from.groups[old.index].vector.table.All {
				from.scanned = from.readSeries(from.scanned[:0], old, series)
				c.copyBuckets(to, from, g, key, from.scanned)
			}
		}
	}
	for _, m := range c.sources {
		if m != nil && m.new.versioned {
			c.copyVersions(to, from, m)
		}
	}
	return cmp.Or(from.Err(), to.Err())
}

// copyBuckets leaves out the events that have an id, which come with their versions.
func (c *Carry) copyBuckets(to, from *Row, g *group, key string, buckets []bucket) {
	m := &c.groups[g.index]
	for _, b := range m.old.since(buckets, m.oldest) {
		if m.old.revocable(&b) {
			continue
		}
		slots := from.unpack(m.old, &b).slots
		isFilled := func(old *cell) bool {
			return old != nil && math.Float64bits(slots[old.at]) != math.Float64bits(m.old.blank[old.at])
		}
		if g.keyed() && !slices.ContainsFunc(m.cells, isFilled) {
			continue
		}
		open := to.addBucket(g, key, b.order)
		for i, old := range m.cells {
			if isFilled(old) {
				copyCell(to, g.cells[i], open.slots, from, old, slots)
			}
		}
	}
}

// copyCell goes by way of the packed form, which is the same in rows that have one origin.
func copyCell(to *Row, c *cell, slots []float64, from *Row, old *cell, oldSlots []float64) {
	from.packed = from.appendCell(from.packed[:0], old, oldSlots)
	to.mergeCell(c, slots, to.work.keep(from.packed), 0, false)
}

func (c *Carry) copyVersions(to, from *Row, m *sourceMatch) {
	l := to.ledgers[m.new.index]
	var body []byte
	for id, stored := range from.ledgers[m.old.index].table.All {
		h := from.readHistory(m.old, wire.View(id), stored)
		for _, v := range h.candidates {
			v.entries = h.entries
			if v.removed {
				v.time = cmp.Or(v.time, h.datedAt()) // so that it expires when it would have
				if len(v.mask) > 0 {
					v.mask = m.new.noCells
				}
			} else {
				from.pages.Fail(from.event.read(m.old, &v))
				if from.Err() != nil {
					return
				}
				body = c.appendShares(m.appendBody(body[:0], &from.event), from.event.rest, true)
				v.body, v.mask = body, c.maskOf(m.new, &from.event)
			}
			to.foldVersion(l, &v)
		}
	}
}

func (h *history) datedAt() int64 {
	if h.undated {
		return 0
	}
	return h.newest
}

// maskOf lets a carried version feed the cells that it fed before.
func (c *Carry) maskOf(src *source, old *inputs) []byte {
	mask := make([]byte, src.maskBytes())
	for _, g := range src.groups {
		m := &c.groups[g.index]
		if m.old == nil || !old.reaches(m.old.target) {
			continue
		}
		setBit(mask, g.target)
		for i, oldCell := range m.cells {
			if oldCell != nil && old.reaches(oldCell.target) {
				setBit(mask, g.cells[i].target)
			}
		}
	}
	return mask
}

// appendBody packs an old event's inputs as the new source's.
func (m *sourceMatch) appendBody(dst []byte, old *inputs) []byte {
	met := len(dst)
	dst = append(dst, make([]byte, m.new.conditionBytes())...)
	for i, was := range m.conditions {
		if was != none && hasBit(old.met, was) {
			setBit(dst[met:], i)
		}
	}
	for _, was := range m.numbers {
		if was == none {
			dst = appendNumber(dst, 0) // the mask keeps it from every cell
		} else {
			dst = appendNumber(dst, old.numbers[was].value)
		}
	}
	for _, was := range m.texts {
		if was == none {
			dst = wire.AppendBytes(dst, "")
		} else {
			dst = wire.AppendBytes(dst, old.texts[was])
		}
	}
	return dst
}
