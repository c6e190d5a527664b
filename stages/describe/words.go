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

// Notable returns the few top items whose lift sets a segment apart.
func (i Items) Notable() []Item {
	return slices.DeleteFunc(slices.Clone(first(i.Top, maxHighlights)), func(item Item) bool { return item.Lift < notableLift })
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
	for _, items := range detail.Items {
		var keys []string
		for _, item := range items.Notable() {
			keys = append(keys, item.Key)
		}
		if len(keys) > 0 && !items.Profile && !items.Expanded {
			phrases = append(phrases, items.Feature+": "+strings.Join(keys, ", "))
		}
	}
	return strings.Join(phrases, "; ")
}
