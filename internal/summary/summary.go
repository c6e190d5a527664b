// Package summary writes a report, and an affinity model's answers, for people at a terminal.
package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"shoal/stages/describe"
)

// How many of each thing the summary shows; the report has the rest.
const (
	mostSegments = 20 // with more, only the largestShown are
	largestShown = 8
	shownWords   = 3
	shownNames   = 6
	shownRules   = 8
	shownCrosses = 4
	shownShows   = 12
)

// page collects lines. Everything passes through Text on its way in.
type page struct{ strings.Builder }

func (p *page) linef(format string, args ...any) {
	p.WriteString(strings.TrimRight(Text(fmt.Sprintf(format, args...)), " ") + "\n")
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}

// aligned right-aligns all columns but the last. That is where users' text goes, since its width on screen is unknown.
func aligned(rows [][]string) []string {
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for j := range widths {
			widths[j] = max(widths[j], utf8.RuneCountInString(row[j]))
		}
	}
	lines := make([]string, len(rows))
	for i, row := range rows {
		for j, width := range widths {
			lines[i] += fmt.Sprintf("  %*s", width, row[j])
		}
		lines[i] += "  " + row[len(widths)]
	}
	return lines
}

func (p *page) table(rows [][]string) {
	for _, line := range aligned(rows) {
		p.linef("%s", line)
	}
}

// labelled writes the phrases, if there are any, after a label.
func (p *page) labelled(label string, phrases ...string) {
	if phrases = slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" }); len(phrases) > 0 {
		p.linef("  %-15s %s", label, strings.Join(phrases, "; "))
	}
}

// Write prints the gist of a report.
func Write(w io.Writer, r *describe.Report) error {
	var p page
	sample := ""
	if int64(r.Sample) < r.Users {
		sample = ", described from a sample of " + count(r.Sample)
	}
	p.linef("%s: %s%s", r.Name, plural(r.Users, "user"), sample)
	if slices.ContainsFunc(r.Segmentations, func(s *describe.Segmentation) bool { return len(s.Groups) > 0 }) {
		p.linef("Under each segment: LEVEL feature (its median vs everyone's), item (share who have it, lift)")
	}
	for _, s := range r.Segmentations {
		p.linef("")
		p.segmentation(r, s)
	}
	p.crosses(r.Crosses)
	p.offers(r.Offers)
	notes := slices.DeleteFunc(slices.Clone(r.Notes), func(note string) bool { return repeatsLeftOut(r, note) })
	if len(notes) > 0 {
		p.linef("")
	}
	for _, note := range notes {
		p.linef("Note: %s", note)
	}
	return p.writeTo(w)
}

func (p *page) segmentation(r *describe.Report, s *describe.Segmentation) {
	switch {
	case s.Criteria == nil:
		p.linef("%s (%s): no model", s.Name, s.Method)
		return
	case s.Affinity != nil:
		p.affinity(s)
		return
	}
	p.linef("%s (%s): %s", s.Name, s.Method, plural(len(s.Segments), "segment"))
	for _, g := range s.Groups {
		if s.SplitBy != "" {
			p.linef(" %s %s: %s", s.SplitBy, cmp.Or(short(g.Value), "missing"), plural(g.Users, "user"))
		}
		p.segments(r, g, slices.DeleteFunc(slices.Clone(s.Segments), func(segment *describe.Segment) bool { return segment.Group != g.Value }))
		p.record(g)
	}
	p.criteria(r, s.Criteria)
}

func (p *page) segments(r *describe.Report, g *describe.Group, segments []*describe.Segment) {
	hidden := 0
	if len(segments) > mostSegments {
		hidden = len(segments) - largestShown
		slices.SortStableFunc(segments, func(a, b *describe.Segment) int { return cmp.Compare(b.Users, a.Users) })
		segments = segments[:largestShown]
	}
	rows := [][]string{{"id", "users", "share", "of " + r.Value, "name"}}
	for _, s := range segments {
		value := ""
		if s.Detail != nil && s.Detail.Value != nil {
			value = percent(s.Detail.Value.Share)
		}
		rows = append(rows, []string{s.ID.String(), count(s.Users), percent(s.Share), value, short(s.Name)})
	}
	if r.Value == "" {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 3, 4)
		}
	}
	lines := aligned(rows)
	p.linef("%s", lines[0])
	for i, s := range segments {
		p.linef("%s", lines[i+1])
		if s.Detail != nil {
			p.detail(g, s.Detail)
		}
	}
	if hidden > 0 {
		p.linef("  and %s smaller", count(hidden))
	}
}

func (p *page) detail(g *describe.Group, d *describe.Detail) {
	const indent = "        "
	var words []string
	for _, j := range d.Apart(g) {
		t, all := d.Traits[j], g.Features[j]
		figures := amount(t.Median) + " vs " + amount(all.Median)
		if t.Median == all.Median {
			figures = "mean " + amount(t.Mean) + " vs " + amount(all.Mean)
		}
		words = append(words, fmt.Sprintf("%s %s (%s)", t.Level, short(t.Name), figures))
	}
	if len(words) > 0 {
		p.linef("%s%s", indent, strings.Join(words, ", "))
	}
	for _, items := range d.Notable() {
		words = nil
		for _, item := range items.Top {
			words = append(words, fmt.Sprintf("%s (%s, %s)", short(item.Key), percent(item.Share), lift(item.Lift)))
		}
		p.linef("%s%s: %s", indent, items.Feature, strings.Join(words, ", "))
	}
}

// fragile is the adjusted Rand index under which a segmentation deserves a warning.
const fragile = 0.5

// when returns the phrase if its figure is defined.
func when(x describe.Number, format, figure string) string {
	if !x.Defined() {
		return ""
	}
	return fmt.Sprintf(format, figure)
}

func (p *page) criteria(r *describe.Report, c *describe.Criteria) {
	apart, stable, action := c.Independence, c.Stability, c.Actionability
	described, spread := c.Understandability.Described, c.Homogeneity.Spread
	p.labelled("understandable", when(described, "%s of users are in a segment that stands out", percent(described)))
	p.labelled("homogeneous", when(spread, "spread within segments is %s of everyone's", percent(spread)))
	p.labelled("independent", when(apart.Silhouette, "silhouette %s", score(apart.Silhouette)),
		when(apart.DaviesBouldin, "Davies-Bouldin %s", score(apart.DaviesBouldin)),
		when(apart.Overlap, "%s of top items shared with the nearest", percent(apart.Overlap)))
	p.labelled("stable", when(stable.Resample, "adjusted Rand %s against a resample", score(stable.Resample)),
		when(stable.Previous, "%s against the previous interval", score(stable.Previous)), when(stable.Moved, "%s moved", percent(stable.Moved)))
	if stable.Resample < fragile {
		p.labelled("", "another sample of users would give quite different segments")
	}
	p.labelled("actionable", when(action.Smallest, "segments hold %s of users", percent(action.Smallest)+" to "+percent(action.Largest)),
		when(action.ValueLift, "the best has %s", lift(action.ValueLift)+" the mean "+r.Value))
}

// crosses gives the most telling cell of each of the most closely associated tables.
func (p *page) crosses(crosses []describe.Cross) {
	const weak, leastUsers = 0.1, 20
	crosses = slices.DeleteFunc(slices.Clone(crosses), func(c describe.Cross) bool { return !c.Association.Defined() || c.Association < weak })
	slices.SortStableFunc(crosses, func(a, b describe.Cross) int { return cmp.Compare(b.Association, a.Association) })
	rows := [][]string{{"Cramér's V", "segmentations, and the cell furthest above chance"}}
	for _, c := range crosses[:min(len(crosses), shownCrosses)] {
		title := c.Rows.Segmentation + " × " + c.Columns.Segmentation
		if c.Group != "" {
			title += " (" + short(c.Group) + ")"
		}
		cell, most := "", describe.Number(0)
		for i, row := range c.Users {
			for j, users := range row {
				if excess := describe.Number(users) * (1 - 1/c.Lift[i][j]); users >= leastUsers && excess > most {
					most, cell = excess, fmt.Sprintf(": %s of %s %s are in %s %s (%s)",
						percent(c.Share[i][j]), c.Rows.Segmentation, c.Rows.IDs[i], c.Columns.Segmentation, c.Columns.IDs[j], lift(c.Lift[i][j]))
				}
			}
		}
		rows = append(rows, []string{score(c.Association), title + cell})
	}
	if len(crosses) > 0 {
		p.linef("")
		p.linef("Cross-tables")
		p.table(rows)
	}
}

// offers gives each product's surest rule.
func (p *page) offers(o *describe.Offers) {
	if o == nil {
		return
	}
	p.linef("")
	p.linef("Offers: %s for %s", plural(o.Found, "rule"), o.Products)
	rows, shown := [][]string{{"confidence", "lift", "support", "each product's best rule"}}, map[string]bool{}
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
