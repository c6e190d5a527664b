package describe

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"

	"shoal/stages/assign"
)

// Nearest compares a segment with the one whose centre is closest.
type Nearest struct {
	ID   assign.ID `json:"id"`
	Name string    `json:"name"`
	// Distance is between the centres of the prepared rows. Separation divides it by the sum of the two
	// segments' root mean squared distances from their centres, so above 1 they barely touch.
	Distance   Number `json:"distance"`
	Separation Number `json:"separation"`
	// Overlap is the Jaccard index of the two segments' top items.
	Overlap Number `json:"overlap"`
	// Contrasts are what tells the two apart, the clearest first.
	Contrasts []Contrast `json:"contrasts"`
}

// Contrast is a number's mean in each of two segments or, with a Key, the share of each who have that item.
type Contrast struct {
	Feature string `json:"feature"`
	Key     string `json:"key,omitempty"`
	Here    Number `json:"here"`
	There   Number `json:"there"`
	// Gap is the difference between the two mean percentiles, or between the two shares.
	Gap Number `json:"gap"`
}

// minContrast is the least gap worth naming.
const minContrast = 0.05

func (c *cohort) nearest(g *Group, shape *geometry, supported [][][]Item, label int) *Nearest {
	other, distance := -1, math.Inf(1)
	for i, centre := range shape.centres {
		if i != label && centre != nil && shape.centres[label] != nil && !c.segments[i].Noise {
			if gap := floats.Distance(centre, shape.centres[label], 2); gap < distance {
				other, distance = i, gap
			}
		}
	}
	if other < 0 {
		return nil
	}
	n := &Nearest{
		ID: c.segments[other].ID, Name: c.segments[other].Name, Distance: Number(distance),
		Separation: ratio(distance, shape.radii[label]+shape.radii[other]), Overlap: undefined, Contrasts: []Contrast{},
	}
	here := c.segments[label].Detail
	there := c.segments[other].Detail
	if there == nil {
		return n
	}
	n.Overlap = overlap(here.Items, there.Items)

	offer := func(contrast Contrast) {
		if math.Abs(float64(contrast.Gap)) >= minContrast {
			n.Contrasts = append(n.Contrasts, contrast)
		}
	}
	for j, t := range here.Traits {
		theirs := there.Traits[j]
		gap := t.Percentile - theirs.Percentile
		// A long tail can turn the means against the members' places, and the contrast is then unclear.
		isClear := (gap > 0) == (t.Mean > theirs.Mean) && t.Level != Missing && theirs.Level != Missing
		if isClear && !g.Features[j].Profile {
			offer(Contrast{Feature: t.Name, Here: t.Mean, There: theirs.Mean, Gap: gap})
		}
	}
	var theirs tally
	for i, list := range c.catalogues {
		if list.profile || list.expanded {
			continue
		}
		theirs.count(list, c.members[other])
		for _, item := range supported[label][i] {
			if share := ratio(int(theirs.counts[list.numbers[item.Key]]), len(c.members[other])); share < item.Share {
				offer(Contrast{Feature: list.name, Key: item.Key, Here: item.Share, There: share, Gap: item.Share - share})
			}
		}
	}
	slices.SortStableFunc(n.Contrasts, func(a, b Contrast) int {
		return cmp.Or(cmp.Compare(math.Abs(float64(b.Gap)), math.Abs(float64(a.Gap))), strings.Compare(a.Key, b.Key))
	})
	n.Contrasts = slices.Clone(first(n.Contrasts, maxHighlights))
	return n
}
