package decode

import "iter"

// list says what paths take from a list. A format reads each entry into the cells under item,
// between beginEntry and endEntry, and need know nothing of how entries are chosen.
type list struct {
	item    *node
	counter int // the cell that counts the entries so far
	picks   []pick
	cellOf  map[string]int // by the steps within an entry
}

// pick moves a value of the entries that its step selects to a cell outside the list.
type pick struct {
	step     step
	keyCell  int // of a matchingEntry
	from, to int
}

// listItem is one value of a listCell. The cell's bits hold the positions of its first and last items.
type listItem struct {
	value cell
	next  uint32 // 0 after the last
}

func (c *cells) beginEntry(l *list) { c.forget(l.item) }

func (c *cells) endEntry(l *list) {
	position := c.entryCount(l)
	c.at[l.counter] = cell{kind: integerCell, bits: uint64(position + 1)}
	for i := range l.picks {
		p := &l.picks[i]
		value := c.at[p.from]
		switch selector := p.step.selector; {
		case selector == everyEntry:
			c.gather(p.to, value)
		case value.kind == absent:
		case selector == allEntries:
			c.gather(p.to, value)
		case selector == indexedEntry && position == p.step.index:
			c.at[p.to] = value
		case selector == matchingEntry && c.at[p.to].kind == absent && p.step.matches(c.spell(c.at[p.keyCell])):
			c.at[p.to] = value
		}
	}
}

func (c *cells) entryCount(l *list) int {
	if c.at[l.counter].kind == absent {
		return 0
	}
	return int(c.at[l.counter].bits)
}

var errListTooLong = rejectf(TooLarge, "the paths take over %d values from the record's lists", MaxListValues)

// gather appends a value to the list in a cell.
func (c *cells) gather(to int, value cell) {
	added := uint64(len(c.items))
	if added == MaxListValues {
		c.fail(errListTooLong)
		return
	}
	c.items = append(c.items, listItem{value: value})
	gathered, first := &c.at[to], added
	if gathered.kind == listCell {
		first = gathered.bits >> 32
		c.items[uint32(gathered.bits)].next = uint32(added)
	}
	*gathered = cell{kind: listCell, bits: first<<32 | added}
}

// values yields the single values in a listCell, those of lists within it included.
func (c *cells) values(gathered cell) iter.Seq[cell] {
	return func(yield func(cell) bool) { c.walk(gathered, yield) }
}

func (c *cells) walk(value cell, yield func(cell) bool) bool {
	if value.kind != listCell {
		return value.kind == absent || yield(value)
	}
	for i := uint32(value.bits >> 32); c.walk(c.items[i].value, yield); i = c.items[i].next {
		if c.items[i].next == 0 {
			return true
		}
	}
	return false
}
