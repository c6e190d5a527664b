package draft

import (
	"fmt"
	"slices"

	"shoal/internal/spec"
)

// findIDs works out what a record is: an event of its own, one version of an event, or one line of an order.
func (d *drafter) findIDs() error {
	ranked := d.rank(d.idScore)
	if d.debezium {
		ranked = d.rank(func(c *column) float64 { return points(c.name == "id", 1) + points(c.says(idWords), 1) })
		if len(ranked) == 0 {
			return fmt.Errorf("%s: no column looks like the table's key; "+
				"write the spec by hand, with `envelope: debezium` and `id`", d.table.Name)
		}
		d.id = take(ranked[0].column)
		return nil
	}
	for _, c := range ranked {
		switch {
		case d.each != "":
			d.order = take(c.column)
		case c.isUnique() && d.amount != nil && c.isNamedID():
			d.id = take(c.column) // so that exports which overlap count each once
		case c.isUnique():
			continue
		case d.holdsLines(c.column):
			d.setOrder(c.column)
		case c.isNamedID():
			d.setVersions(c.column)
		default:
			continue
		}
		break
	}
	return nil
}

func (c *column) isNamedID() bool {
	isBare := slices.Contains([]string{"id", "uuid", "guid"}, c.name)
	return isBare || c.says(orderWords) || c.says(eventWords) && c.says(idWords)
}

// idScore is above zero for a column each of whose values belongs to one user, who has several of them.
func (d *drafter) idScore(c *column) float64 {
	isDetail := c.says(aboutWords) && !c.says(orderWords) || c.says(codeWords) || c.says(itemWords)
	isNumber := c.kind == spec.TypeNumber && !c.says(idWords) && !c.isUnnamed && moneyScore(c) > 0
	if !c.isLabel() || isDetail || isNumber || c.list != "" || c.path == "$key" || c.coverage() < 0.9 || c.isRowNumber() {
		return 0
	}
	if c.distinct() < d.user.distinct() || c.distinct() < 2 || !c.determines(d.user) {
		return 0
	}
	repeats := points(!c.isUnique(), 2)
	switch isUsers := d.user.determines(c) && !d.user.isUnique(); {
	case isUsers:
		return 0
	case c.isNamedID():
		return 2 + repeats + points(c.name == "id", 0.5)
	case !c.isUnique() && c.determines(d.time) && d.amount != nil:
		return 1 + repeats
	}
	return 0
}

// isRowNumber spots a count that starts again in each file, and so identifies nothing.
func (c *column) isRowNumber() bool {
	if c.kind != spec.TypeNumber || c.says(orderWords) {
		return false
	}
	low, high := c.bounds()
	return low <= 1 && c.isUnique() && int(high-low)+1 == c.filled
}

// holdsLines reports whether the records that share an id are the lines of an order, and not versions of one event.
func (d *drafter) holdsLines(id *column) bool {
	if !id.determines(d.time) {
		return false
	}
	differsMostly := func(c *column) bool {
		compared, different := id.repeats(c)
		return 2*different > compared
	}
	var hasChanges, hasVersions bool
	for _, c := range d.columns {
		isItem := c.says(itemWords) || c.says(quantityWords) || c.says(positionWords)
		if isItem && differsMostly(c) {
			return true
		}
		hasChanges = hasChanges || differsMostly(c)
		hasVersions = hasVersions || differsMostly(c) && (c.says(statusWords) || c.says(updateWords) || c.says(voidWords))
	}
	return hasChanges && !hasVersions
}

func (d *drafter) setOrder(c *column) {
	d.order = take(c)
	if d.amount == nil {
		return
	}
	compared, different := c.repeats(d.amount)
	if compared == 0 || different*20 > compared || d.quantity != nil {
		return
	}
	// The order's total is on each of its lines, so only one of them may count.
	d.id, d.order, d.keepsOneLine = c, nil, true
	d.ask("id", "%s is the same on all the lines of each %s, so it is taken to be the order's total and counts once. "+
		"If it is each line's own, remove `id`.", d.amount.title(), c.title())
}

// isLost reports whether a column differs among the lines of an order, of which only one is kept.
func (d *drafter) isLost(c *column) bool { return d.keepsOneLine && !d.id.determines(c) }

func (d *drafter) setVersions(c *column) {
	d.id = take(c)
	isUpdate := func(c *column) float64 { return points(c.kind == spec.TypeTime && c.says(updateWords), 1) }
	if updates := d.rank(isUpdate); len(updates) > 0 {
		d.updated = take(updates[0].column)
	}
	d.ask("id", "%d records have the %s of an earlier one, and replace it. If they are its lines, remove `id`, and "+
		"count with `{op: distinct, of: %s}`.", c.filled-c.distinct(), c.title(), c.name)
}
