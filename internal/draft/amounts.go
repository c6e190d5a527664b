package draft

import (
	"encoding/base64"
	"math"
	"regexp"
	"slices"
	"strings"

	"shoal/internal/spec"
)

const maxMeasures = 3

// isAmount reports whether a column holds numbers that vary, or at least are not all zero, and are no code.
func (c *column) isAmount() bool {
	if c.kind != spec.TypeNumber || c.isCode() && c.currencies == nil {
		return false
	}
	low, high := c.bounds()
	return low != 0 || high != 0
}

// totalsThings spots a name such as total_visits, which says total of something that is not money.
func (c *column) totalsThings() bool {
	rest := strings.Trim(sumWords.ReplaceAllString(c.name, "_"), "_0123456789")
	isOfMoney := slices.ContainsFunc([]*regexp.Regexp{totalWords, moneyWords, orderWords, itemWords, grandWords},
		func(words *regexp.Regexp) bool { return words.MatchString(rest) })
	return c.says(sumWords) && c.isWhole && rest != "" && !isOfMoney
}

func moneyScore(c *column) float64 {
	isUsage := c.says(usageWords) || c.says(quantityWords) || c.says(countWords) && c.isWhole || c.totalsThings()
	if !c.isAmount() || isUsage && c.currencies == nil && !c.says(priceWords) {
		return 0
	}
	var score float64
	switch {
	case c.says(sideWords):
		return 0
	case c.says(totalWords) && c.says(priceWords) && !c.says(sumWords): // a sale price is still a price
		score = 3
	case c.says(totalWords):
		score = 6 + points(c.says(finalWords), 0.5) - points(c.says(partialWords), 0.75)
	case c.says(moneyWords) || c.says(priceWords):
		score = 4 - points(c.says(priceWords), 1)
	case c.says(grandWords) && c.hasCents:
		score = 3
	case c.currencies != nil:
		score = 2
	default:
		return 0
	}
	return score + points(c.hasCents || c.currencies != nil, 0.25) - points(c.list != "", 1.5)
}

// findAmount looks for what each event was worth: a total, or else a price times a quantity.
func (d *drafter) findAmount() {
	d.findEncodedDecimals()
	ranked := d.rank(moneyScore)
	if len(ranked) == 0 {
		return
	}
	best := ranked[0]
	d.setAmount(best.column)
	rivals := slices.DeleteFunc(ranked[1:], func(c candidate) bool {
		return c.score < best.score-1 || math.Abs(c.sum()-best.sum()) <= math.Abs(best.sum())*1e-9
	})
	if len(rivals) > 0 {
		d.ask(best.name, "Is %s what the user spent (%s)? If not, read another here: %s.",
			best.title(), best.extent(), listed(rivals, (*column).extent))
	}
	isRefund := func(c *column) float64 { return points(c.isAmount() && c.says(refundWords), 1) }
	if refunds := d.rank(isRefund); len(refunds) > 0 {
		refund := take(refunds[0].column)
		d.ask("spend", "Spend is before refunds (%s, %s). To take them off, write `of: %s - (%s ?? 0)`.",
			refund.title(), refund.extent(), d.amountExpression(), refund.name)
	}
}

func (d *drafter) setAmount(c *column) {
	d.amount, d.quantity, d.each = take(c), nil, c.list
	d.checkValues(c)
	isQuantity := func(q *column) float64 { return points(q.isAmount() && q.says(quantityWords) && q.list == c.list, 1) }
	quantities := d.rank(isQuantity)
	if len(quantities) == 0 || !c.says(priceWords) || c.says(lineTotalWords) {
		return
	}
	if c.growsWith(quantities[0].column) {
		return
	}
	d.quantity = take(quantities[0].column)
	if !c.says(unitWords) {
		d.ask("spend", "%s is taken to be the price of one, and is multiplied by %s. If it is the price of all, "+
			"write `of: %s`.", c.title(), d.quantity.title(), c.name)
	}
}

// growsWith reports whether a price is already that of the whole quantity: dividing it leaves far fewer prices.
func (c *column) growsWith(quantity *column) bool {
	each := map[float64]bool{}
	for row, index := range c.rows {
		if index != noValue && quantity.rows[row] != noValue {
			each[math.Round(100*c.values[index].number/quantity.values[quantity.rows[row]].number)] = true
		}
	}
	return 3*len(each) < 2*c.distinct()
}

func (d *drafter) amountExpression() string {
	if d.quantity != nil {
		return d.quantity.name + " * " + d.amount.name
	}
	return d.amount.name
}

// findEncodedDecimals spots the money that Kafka Connect writes in base64.
func (d *drafter) findEncodedDecimals() {
	isBase64 := func(text []byte) bool {
		_, err := base64.StdEncoding.DecodeString(string(text))
		return err == nil
	}
	for _, c := range d.columns {
		isMoney := c.says(totalWords) || c.says(moneyWords)
		if (d.debezium || d.hasSchemas) && isMoney && c.kind == spec.TypeText && !c.says(codeWords) && c.most(isBase64) {
			c.kind, c.hasCents = spec.TypeNumber, true
			for i := range c.values {
				c.values[i].number = math.NaN()
			}
			if !d.hasSchemas {
				c.scale = "2"
				d.ask(c.name, "%s is a decimal in base64, and the records do not say how many places it has. "+
					"Set `scale` to that of the table's column.", c.title())
			}
		}
	}
}

// overflows are what programs write when they have no number, or one that does not fit.
var overflows = []float64{math.MinInt32, math.MaxInt32, math.MaxUint32, math.MinInt64, math.MaxInt64}

// checkValues looks for what would spoil the sum of a column.
func (d *drafter) checkValues(c *column) {
	if c.kind != spec.TypeNumber {
		return
	}
	negative := slices.DeleteFunc(slices.Clone(c.values), func(v value) bool { return !(v.number < 0) })
	for _, v := range slices.Clone(c.values) {
		isMarker := len(negative) == 1 && v.number == -1 && c.says(usageWords)
		if isMarker || slices.Contains(overflows, v.number) {
			c.dropValue(v.text)
			d.ask(c.name, "%s is %s in %d records, which is taken to mean no value. If it is a real one, remove it "+
				"from `missing`.", c.title(), v.text, v.count)
		}
	}
	if len(c.currencies) > 1 {
		d.ask(c.name, "%s has amounts in %q, which cannot be added together. All but the first are rejected; convert "+
			"them in the file to keep them.", c.title(), c.currencies)
	}
	if c.needsDecimal {
		d.ask("decimal", "The sample does not prove the decimal mark of %s (such as %s). Add `decimal: \".\"` or "+
			"`decimal: \",\"` to the source.", c.title(), quoted(c.values[0].text))
	}
}

func measureScore(c *column) float64 {
	switch {
	case c.list != "" || c.distinct() == 1 && len(c.rows) > fewRows:
		return 0
	case c.kind == spec.TypeDuration:
		return points(c.says(usageWords) || c.says(lengthWords), 3)
	case !c.isAmount() || c.says(sideWords) || c.says(priceWords):
		return 0
	case c.says(usageWords):
		return 3 + points(c.says(billedWords), 0.5)
	}
	return points(c.says(quantityWords) || c.says(countWords) || c.totalsThings(), 2)
}

// findMeasures picks the other numbers that are worth summing, and asks about those that it cannot tell from codes.
func (d *drafter) findMeasures() {
	ranked := d.rank(func(c *column) float64 { return points(!d.isLost(c), measureScore(c)) })
	for _, c := range ranked[:min(len(ranked), maxMeasures)] {
		d.measures = append(d.measures, take(c.column))
		d.checkValues(c.column)
	}
	if d.amount == nil {
		d.askAboutNumbers()
	}
}

// askAboutNumbers lists those that may be amounts. Once something is summed, only those that look like money.
func (d *drafter) askAboutNumbers() {
	unknown := d.rank(func(c *column) float64 {
		mayBeCode := c.kind == spec.TypeNumber && c.hasOneWidth()
		if c.distinct() <= 2 || mayBeCode || !c.isAmount() && c.kind != spec.TypeDuration {
			return 0
		}
		return points(d.measures == nil, 1) + points(c.hasCents && !c.says(usageWords), 1)
	})
	if len(unknown) == 0 {
		return
	}
	for _, c := range unknown[:min(len(unknown), 5)] {
		take(c.column)
		d.checkValues(c.column)
	}
	d.ask("features", "These are not summed, as nothing shows that they are amounts: %s. If one is, add a line such as "+
		"`total: {op: sum, of: %s}` here, and `total` to the segmentation.", listed(unknown, (*column).extent),
		unknown[0].name)
}
