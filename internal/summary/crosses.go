package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"shoal/stages/describe"
)

// crosses gives the most telling cell of each of the most closely associated tables.
func (p *page) crosses(crosses []describe.Cross) {
	const weak = 0.1
	isWeak := func(c describe.Cross) bool { return !c.Association.Defined() || c.Association < weak }
	crosses = slices.DeleteFunc(slices.Clone(crosses), isWeak)
	if len(crosses) == 0 {
		return
	}
	slices.SortStableFunc(crosses, func(a, b describe.Cross) int { return cmp.Compare(b.Association, a.Association) })
	rows := [][]string{{"Cramér's V", "segmentations, and the cell furthest above chance"}}
	for _, c := range crosses[:min(len(crosses), shownCrosses)] {
		line := c.Rows.Segmentation + " × " + c.Columns.Segmentation
		if c.Group != "" {
			line += " (" + short(c.Group) + ")"
		}
		if i, j, ok := c.Headline(); ok {
			line += fmt.Sprintf(": %s of %s %s are in %s %s (%s)", percent(c.Share[i][j]),
				c.Rows.Segmentation, c.Rows.IDs[i], c.Columns.Segmentation, c.Columns.IDs[j], lift(c.Lift[i][j]))
		}
		rows = append(rows, []string{score(c.Association), line})
	}
	p.linef("")
	p.linef("Cross-tables")
	p.table(rows)
}

// offers gives each product's surest rule.
func (p *page) offers(o *describe.Offers) {
	if o == nil {
		return
	}
	p.linef("")
	p.linef("Offers: %s for %s", plural(o.Found, "rule"), o.Products)
	rows := [][]string{{"confidence", "lift", "support", "each product's best rule"}}
	shown := map[string]bool{}
	for _, rule := range o.Rules {
		if !shown[rule.Product] && len(shown) < shownRules {
			shown[rule.Product] = true
			rows = append(rows, []string{percent(rule.Confidence), lift(rule.Lift), percent(rule.Support), Offer(rule)})
		}
	}
	if len(shown) > 0 {
		p.table(rows)
	}
}

// Offer puts a rule into words, such as "roaming ← voice s2 + data s7".
func Offer(rule describe.Offer) string {
	var conditions []string
	for _, c := range rule.When {
		conditions = append(conditions, c.Segmentation+" "+c.Segment.String())
	}
	return Text(short(rule.Product) + " ← " + strings.Join(conditions, " + "))
}
