package describe

import (
	"cmp"
	"slices"
	"strings"
)

// notableLift is the least lift that sets a segment apart.
const notableLift = 1.2

// Apart returns the indexes of the few traits, among those that shape the segments, on which a segment is least
// like its group.
func (d *Detail) Apart(g *Group) (traits []int) {
	for j := range d.Traits {
		if !g.Features[j].Profile && d.Traits[j].unlikeness() > 0 {
			traits = append(traits, j)
		}
	}
	slices.SortStableFunc(traits, func(a, b int) int {
		return cmp.Compare(d.Traits[b].unlikeness(), d.Traits[a].unlikeness())
	})
	return first(traits, maxHighlights)
}

// unlikeness runs from 0, for a trait that is not worth a mention, to 1.
func (t *Trait) unlikeness() Number {
	switch {
	case t.Level == Average, t.Level == Missing && t.Figure.Here < notableLift*t.Figure.Group:
		return 0
	case t.Level == Missing:
		return t.Figure.Here - t.Figure.Group
	}
	return t.Gap
}

// standsOut reports whether something that shapes the segments sets most of this one's members apart.
func standsOut(g *Group, d *Detail) bool {
	isCommonAndNotable := func(item Item) bool { return item.Share >= 0.5 && item.Lift >= notableLift }
	for _, items := range d.Items {
		if !items.Profile && slices.ContainsFunc(slices.Concat(items.Top, items.Common), isCommonAndNotable) {
			return true
		}
	}
	return len(d.Apart(g)) > 0
}

// Notable returns, for each feature that has any, the few Top items whose lift sets a segment apart. Where a later
// feature has the very same figures, as titles do for ids, it stands for both.
func (d *Detail) Notable() (notable []Items) {
	isSlight := func(item Item) bool { return item.Lift < notableLift }
	sameFigures := func(a, b Item) bool { return a.Users == b.Users && a.Lift == b.Lift }
	for _, items := range d.Items {
		items.Top = slices.DeleteFunc(slices.Clone(first(items.Top, maxHighlights)), isSlight)
		if len(items.Top) == 0 || items.Expanded {
			continue
		}
		notable = slices.DeleteFunc(notable, func(earlier Items) bool {
			return slices.EqualFunc(earlier.Top, items.Top, sameFigures)
		})
		notable = append(notable, items)
	}
	return notable
}

// description names the numbers on which a segment is least like its group, then its top items.
func description(g *Group, detail *Detail) string {
	var words, phrases []string
	for _, j := range detail.Apart(g) {
		words = append(words, string(detail.Traits[j].Level)+" "+g.Features[j].Label())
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
