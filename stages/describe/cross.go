package describe

import (
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/assign"
)

// Cross is the table of one segmentation against another, over the sampled users who have a segment in both.
// Two that share their `split_by` are crossed within each group, or the split alone would look like lift.
type Cross struct {
	Rows    Axis   `json:"rows"`
	Columns Axis   `json:"columns"`
	Group   string `json:"group,omitempty"`
	Sampled int    `json:"sampled"`
	// Association is Cramér's V: 0 if one segment says nothing about the other, and 1 if it gives it away.
	Association Number `json:"association"`
	// Users, Share and Lift are indexed by row, then column. Share is that of the row's
	// users, and Lift divides it by the column's share of everyone.
	Users [][]int    `json:"users"`
	Share [][]Number `json:"share"`
	Lift  [][]Number `json:"lift"`
}

// Headline returns the cell that is most surely far above chance, or false if none is. It goes by the low end of
// each lift's confidence interval, so that neither a handful of users nor a large, dull cell wins.
func (c *Cross) Headline() (row, column int, ok bool) {
	const leastUsers, standardErrors = 20, 3
	best := 1.0
	for i := range c.Users {
		for j, users := range c.Users[i] {
			if users < leastUsers {
				continue
			}
			sureLift := float64(c.Lift[i][j]) * (1 - standardErrors/math.Sqrt(float64(users)))
			if sureLift > best {
				row, column, best = i, j, sureLift
			}
		}
	}
	return row, column, best > 1
}

// Axis lists a segmentation's largest segments along one side of a Cross.
type Axis struct {
	Segmentation string      `json:"segmentation"`
	IDs          []assign.ID `json:"ids"`
	Names        []string    `json:"names"`
	Totals       []int       `json:"totals"`
}

func (d *describer) crosses() (crosses []Cross) {
	pairs := d.options.Cross
	if len(pairs) == 0 {
		for i, a := range d.Spec.Segmentations {
			for _, b := range d.Spec.Segmentations[i+1:] {
				pairs = append(pairs, []string{a.Name, b.Name})
			}
		}
	}
	for _, pair := range pairs {
		a, b := d.division(pair[0]), d.division(pair[1])
		if a == nil || b == nil {
			continue
		}
		if len(crosses) >= maxCrosses {
			d.notef("a report holds about %d cross-tables; choose them with `report: {cross: [[a, b]]}`", maxCrosses)
			break
		}
		if a.model.SplitBy == "" || a.model.SplitBy != b.model.SplitBy {
			crosses = append(crosses, cross(a, b, a.ids, ""))
			continue
		}
		for _, part := range d.largestParts(pair[0], a.model) {
			crosses = append(crosses, cross(a, b, part.IDs, part.Value))
		}
	}
	return slices.DeleteFunc(crosses, func(c Cross) bool { return c.Sampled == 0 })
}

// cross counts the members of the given segments of a.
func cross(a, b *division, ids []assign.ID, group string) Cross {
	c := Cross{Group: group}
	rowTotals := make([]int, len(a.ids))
	columnTotals := make([]int, len(b.ids))
	for _, id := range ids {
		row := a.label(id)
		for _, user := range a.members[row] {
			if column := b.labels[user]; column >= 0 {
				rowTotals[row]++
				columnTotals[column]++
				c.Sampled++
			}
		}
	}
	rows, columns := occupied(rowTotals), occupied(columnTotals)
	shownRows := largest(rows, maxCrossSide, func(i int) int { return rowTotals[i] })
	shownColumns := largest(columns, maxCrossSide, func(j int) int { return columnTotals[j] })
	c.Rows = a.axis(shownRows, rowTotals)
	c.Columns = b.axis(shownColumns, columnTotals)

	// χ²/n is Σ count² / (row total · column total), less 1.
	phi := -1.0
	counts := make([]int, len(b.ids))
	for _, row := range rows {
		clear(counts)
		for _, user := range a.members[row] {
			if column := b.labels[user]; column >= 0 {
				counts[column]++
			}
		}
		for _, column := range columns {
			phi += float64(counts[column]) * float64(counts[column]) / float64(rowTotals[row]) / float64(columnTotals[column])
		}
		if !slices.Contains(shownRows, row) {
			continue
		}
		var shares, lifts []Number
		for _, column := range shownColumns {
			share := ratio(counts[column], rowTotals[row])
			shares = append(shares, share)
			lifts = append(lifts, share/ratio(columnTotals[column], c.Sampled))
		}
		c.Users = append(c.Users, num.Pick(counts, shownColumns))
		c.Share = append(c.Share, shares)
		c.Lift = append(c.Lift, lifts)
	}
	c.Association = Number(math.Sqrt(float64(ratio(max(phi, 0), float64(min(len(rows), len(columns))-1)))))
	return c
}

func occupied(totals []int) []int {
	return slices.DeleteFunc(num.Sequence[int](len(totals)), func(i int) bool { return totals[i] == 0 })
}

func (v *division) axis(labels, totals []int) Axis {
	axis := Axis{Segmentation: v.model.Segmentation, IDs: num.Pick(v.ids, labels), Totals: num.Pick(totals, labels)}
	for _, label := range labels {
		axis.Names = append(axis.Names, v.model.Segments[label].Name)
	}
	return axis
}
