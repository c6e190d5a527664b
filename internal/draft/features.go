package draft

import (
	"fmt"
	"strings"

	"shoal/internal/spec"
)

type feature struct {
	name, definition string
	// isClustered is false for a feature that only describes the segments.
	isClustered bool
}

// chooseFeatures starts from recency, frequency and money where there is money, and otherwise from use.
func (d *drafter) chooseFeatures() []feature {
	features := []feature{{"recency", "{op: days_since_last}", true}}
	if d.amount != nil {
		features = append(features,
			feature{"orders", d.withoutRefunds(d.frequency()), true},
			feature{"spend", fmt.Sprintf("{op: sum, of: %s}", d.spent()), true},
			feature{"order_value", "{expr: spend / orders}", false})
	} else {
		features = append(features, feature{"events", d.frequency(), true})
	}
	for i, c := range d.measures {
		name := "total_" + strings.TrimPrefix(c.name, "total_")
		// Measures of one thing, such as bytes and packets, would outvote recency and frequency together.
		features = append(features, feature{name, fmt.Sprintf("{op: sum, of: %s}", c.name), d.amount == nil && i == 0})
	}
	features = append(features, feature{"tenure", "{op: days_since_first}", false})
	categories := d.rank(d.categoryScore)
	for _, c := range categories[:min(len(categories), maxProfiles)] {
		c.isRead = true
		features = append(features, feature{"by_" + c.name, fmt.Sprintf("{op: count, by: %s}", c.name), false})
	}
	return features
}

func (d *drafter) frequency() string {
	oneLineHasTotal := d.order != nil && d.amount != nil && d.each == "" && d.amount.hasGaps() &&
		d.amount.filled <= d.order.distinct()
	onlySomeAreOrders := d.order == nil && d.amount != nil && d.amount.coverage() < 0.9
	switch {
	case d.each != "" && d.order == nil:
		return "{op: distinct, of: text(time)}"
	case oneLineHasTotal || onlySomeAreOrders:
		return fmt.Sprintf("{op: count, of: %s}", d.amount.name)
	case d.order != nil:
		return fmt.Sprintf("{op: distinct, of: %s}", d.order.name)
	}
	return "{op: count}"
}

func (d *drafter) categoryScore(c *column) float64 {
	isCategory := c.kind == spec.TypeText && c.distinct() > 1 && c.distinct() <= maxCategories
	isPersonal := c.distinct() >= d.user.distinct() && d.user.determines(c)
	isOutOfReach := c.list != d.each && c.list != "" || d.isLost(c)
	if !isCategory || isPersonal || isOutOfReach || c.says(idWords) || 3*c.distinct() > c.filled {
		return 0
	}
	return c.coverage()
}
