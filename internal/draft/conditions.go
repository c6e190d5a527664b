package draft

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

const maxStatuses = 15

// condition is one part of the source's `where`.
type condition struct {
	column     *column
	expression string
	// voids reports whether a value fails the condition.
	voids func(text string) bool
}

// findConditions keeps failed, cancelled and foreign payments out of the spend.
func (d *drafter) findConditions() {
	if d.amount == nil && d.id == nil && !d.hasOrders() {
		return
	}
	voided := make([]bool, d.rows)
	// Statuses come first, as they say most about why.
	for _, find := range []func(*column) (condition, bool){
		d.statusCondition, d.browsingCondition, flagCondition, currencyCondition,
	} {
		for _, c := range d.columns {
			if c.hasRole || c.filled == 0 || c.list != "" {
				continue
			}
			if found, ok := find(c); ok {
				d.addCondition(found, voided)
			}
		}
	}
}

// hasOrders spots bookings and the like, which can be cancelled whether or not their amount is known.
func (d *drafter) hasOrders() bool {
	return len(d.rank(func(c *column) float64 { return points(c.says(orderWords), 1) })) > 0
}

// addCondition leaves out one that voids no more than the earlier ones do.
func (d *drafter) addCondition(found condition, voided []bool) {
	c, more := found.column, 0
	for row, index := range c.rows {
		if index != noValue && !voided[row] && found.voids(c.values[index].text) {
			voided[row] = true
			more++
		}
	}
	if more == 0 {
		return
	}
	take(c)
	d.conditions = append(d.conditions, found)
	evidence := "is " + c.tally()
	if c.kind == spec.TypeTime {
		evidence = "is set in some records"
	}
	d.ask("where", "%s %s. `where` leaves out %d records for that; change it if other values should not count.",
		c.title(), evidence, more)
}

func isVoid(text string) bool {
	name := snakeCase(text)
	return voidWords.MatchString(name) && !strings.HasPrefix(name, "partial") && !strings.HasPrefix(name, "not_")
}

// voids reports whether one of the column's values undoes its record. Outside a status or a kind of record it must be
// the bare word: a rate with "Free cancellation" is a sale, and so is one in the "test" arm of an experiment.
func (c *column) voids(text string) bool {
	if c.isUnnamed || c.says(statusWords) || c.says(kindWords) {
		return isVoid(text)
	}
	name := snakeCase(text)
	isExperiment := slices.ContainsFunc(c.values, func(v value) bool { return strings.EqualFold(v.text, "control") })
	return isVoid(text) && voidWords.FindString(name) == name && !isExperiment
}

func (d *drafter) statusCondition(c *column) (condition, bool) {
	isAboutGoods := c.says(itemWords) || c.says(goodsWords)
	if c.kind == spec.TypeTime || c.kind == spec.TypeBool || c.distinct() > maxStatuses || isAboutGoods {
		return condition{}, false
	}
	var void []string
	for _, v := range c.commonest() {
		if c.voids(v.text) {
			void = append(void, strconv.Quote(v.text))
		}
	}
	if len(void) > 0 && len(void) < c.distinct() {
		return condition{c, fmt.Sprintf("%s not in [%s]", c.name, strings.Join(void, ", ")), c.voids}, true
	}
	if c.says(outcomeWords) && c.distinct() > 1 {
		c.kind, c.isRead = spec.TypeText, true
		d.ask("where", "%s is %s. All of them count; to leave one out, add `%s != %s` to the source's `where`.",
			c.title(), c.tally(), c.name, strconv.Quote(c.commonest()[c.distinct()-1].text))
	}
	return condition{}, false
}

// browsingCondition keeps only the purchases of a click stream in which a view has a price too.
func (d *drafter) browsingCondition(c *column) (condition, bool) {
	if d.amount == nil || c.kind != spec.TypeText || c.distinct() > maxStatuses {
		return condition{}, false
	}
	isPurchase := func(text string) bool {
		return purchaseWords.MatchString(snakeCase(text)) && !browsingWords.MatchString(snakeCase(text))
	}
	var purchases []string
	viewHasAmount := false
	for index, v := range c.values {
		if isPurchase(v.text) {
			purchases = append(purchases, strconv.Quote(v.text))
		}
		if browsingWords.MatchString(snakeCase(v.text)) {
			for row, held := range c.rows {
				viewHasAmount = viewHasAmount || int(held) == index && d.amount.rows[row] != noValue
			}
		}
	}
	expression := fmt.Sprintf("%s in [%s]", c.name, strings.Join(purchases, ", "))
	return condition{c, expression, func(text string) bool { return !isPurchase(text) }}, viewHasAmount && purchases != nil
}

func flagCondition(c *column) (condition, bool) {
	if c.kind == spec.TypeTime && c.says(voidWords) && c.hasGaps() && len(c.layouts) < 2 {
		return condition{c, "missing(" + c.name + ")", func(string) bool { return true }}, true
	}
	isFlag := c.distinct() == 2 && c.most(func(text []byte) bool { _, ok := scalar.Bool(text); return ok })
	if !isFlag || !c.says(voidWords) && !c.says(successWords) || c.says(historyWords) {
		return condition{}, false
	}
	c.kind = spec.TypeBool
	void := c.says(voidWords)
	voids := func(text string) bool {
		truth, _ := scalar.Bool([]byte(text))
		return truth == void
	}
	return condition{c, fmt.Sprintf("%s != %t", c.name, void), voids}, true
}

func currencyCondition(c *column) (condition, bool) {
	if c.kind != spec.TypeText || !c.says(currencyWords) || c.says(sideWords) {
		return condition{}, false
	}
	main := strings.ToLower(c.commonest()[0].text)
	expression := fmt.Sprintf("lower(%s ?? %q) == %[2]q", c.name, main)
	return condition{c, expression, func(text string) bool { return strings.ToLower(text) != main }}, true
}
