package describe

import (
	"cmp"
	"slices"
	"strings"
)

// notableLift is the least lift that sets a segment apart.
const notableLift = 1.2

// Apart returns the indexes of the few traits, among those that shape the segments, on which a segment is least like its group.
func (d *Detail) Apart(g *Group) (traits []int) {
	for j, t := range d.Traits {
		if !g.Features[j].Profile && t.Level != Average && t.Level != Missing {
			traits = append(traits, j)
		}
	}
	slices.SortStableFunc(traits, func(a, b int) int { return cmp.Compare(d.Traits[b].Gap, d.Traits[a].Gap) })
	return first(traits, maxHighlights)
}

// Notable returns, for each feature that has any, the few Top items whose lift sets a segment apart. Where a later
// feature has the very same figures, as titles do for ids, it stands for both.
func (d *Detail) Notable() (notable []Items) {
	for _, items := range d.Items {
		items.Top = slices.DeleteFunc(slices.Clone(first(items.Top, maxHighlights)), func(item Item) bool { return item.Lift < notableLift })
		if len(items.Top) == 0 || items.Expanded {
			continue
		}
		notable = append(slices.DeleteFunc(notable, func(earlier Items) bool {
			return slices.EqualFunc(earlier.Top, items.Top, func(a, b Item) bool { return a.Users == b.Users && a.Lift == b.Lift })
		}), items)
	}
	return notable
}

// description names the numbers on which a segment is least like its group, then its top items.
func description(g *Group, detail *Detail) string {
	var words, phrases []string
	for _, j := range detail.Apart(g) {
		words = append(words, string(detail.Traits[j].Level)+" "+detail.Traits[j].Name)
	}
	if len(words) > 0 {
		phrases = append(phrases, strings.Join(words, ", "))
	}
	for _, items := range detail.Notable() {
		var keys []string
		for _, item := range items.Top {
			keys = append(keys, item.Key)
		}
		phrases = append(phrases, items.Feature+": "+strings.Join(keys, ", "))
	}
	return strings.Join(phrases, "; ")
}
