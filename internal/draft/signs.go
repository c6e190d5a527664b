package draft

import (
	"fmt"
	"strconv"
	"strings"

	"shoal/internal/spec"
)

// findSigns works out which way the money goes, where adding the amounts as they are written would not give the spend.
func (d *drafter) findSigns() {
	if d.amount == nil {
		return
	}
	low, high := d.amount.bounds()
	if low < 0 && high <= 0 {
		d.isDebit = true
		d.ask("spend", "%s is never above zero (%s), so it is taken to be a charge, and its sign is turned. "+
			"To keep the sign, remove the minus.", d.amount.title(), d.amount.extent())
		return
	}
	for _, c := range d.columns {
		if refunds := d.refundsIn(c); refunds != nil {
			c.isRead = true
			d.isRefund = fmt.Sprintf("%s in [%s]", c.name, strings.Join(refunds, ", "))
			d.ask("spend", "%s is %s. Where it is %s, the record lowers the spend and is not an order. If those are "+
				"sales, write `of: %s`, and remove the `where` of `orders`.",
				c.title(), c.tally(), strings.Join(refunds, " or "), d.amountExpression())
			return
		}
	}
}

// refundsIn returns, quoted, the values with which a column marks a record as a refund and not a sale.
func (d *drafter) refundsIn(c *column) (refunds []string) {
	isKind := c.kind == spec.TypeText && c.says(kindWords) && c.distinct() <= maxStatuses
	if !isKind || c.hasRole || c.list != "" || c.says(itemWords) {
		return nil
	}
	for _, v := range c.commonest() {
		name := snakeCase(v.text)
		// A return is also a kind of ticket, and refunds are always the smaller part.
		if repaymentWords.MatchString(name) && !isVoid(v.text) && 3*v.count < c.filled {
			refunds = append(refunds, strconv.Quote(v.text))
		}
	}
	return refunds
}

// spent is the expression for what one record adds to the spend.
func (d *drafter) spent() string {
	amount := d.amountExpression()
	switch {
	case d.isDebit:
		return "-" + amount
	case d.isRefund != "":
		return singleQuoted(fmt.Sprintf("%s ? -abs(%s) : %[2]s", d.isRefund, amount))
	}
	return amount
}

// withoutRefunds confines a feature's definition to the sales.
func (d *drafter) withoutRefunds(definition string) string {
	if d.isRefund == "" {
		return definition
	}
	return fmt.Sprintf("%s, where: %s}", strings.TrimSuffix(definition, "}"), singleQuoted("not ("+d.isRefund+")"))
}

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
