// Package summary writes a report, and an affinity model's answers, for people at a terminal.
package summary

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"shoal/internal/codec"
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

// indent starts the lines under a segment.
const indent = "        "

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
	phrases = slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" })
	if len(phrases) > 0 {
		p.linef("  %-15s %s", label, strings.Join(phrases, "; "))
	}
}

// Write prints the gist of a report.
func Write(w io.Writer, r *describe.Report) error {
	var p page
	sample := ""
	if int64(r.Sample) < r.Users {
		sample = ", described from a sample of " + codec.Count(r.Sample)
	}
	p.linef("%s: %s%s", r.Name, plural(r.Users, "user"), sample)
	if slices.ContainsFunc(r.Segmentations, func(s *describe.Segmentation) bool { return len(s.Groups) > 0 }) {
		p.linef("Under each segment: LEVEL feature (its median vs everyone's), item (share who have it, lift)")
	}
	for _, s := range r.Segmentations {
		p.linef("")
		p.segmentation(r, s)
	}
	for _, prediction := range r.Predictions {
		p.linef("")
		p.prediction(prediction)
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
		inAnotherGroup := func(segment *describe.Segment) bool { return segment.Group != g.Value }
		p.segments(r, g, slices.DeleteFunc(slices.Clone(s.Segments), inAnotherGroup))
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
	const valueColumn = 3
	for _, s := range segments {
		value := ""
		switch {
		case s.Detail == nil || s.Detail.Value == nil:
		case s.Detail.Value.Share.Defined():
			value = percent(s.Detail.Value.Share)
		default:
			rows[0][valueColumn] = "mean " + r.Value
			value = amount(s.Detail.Value.Mean)
		}
		rows = append(rows, []string{s.ID.String(), codec.Count(s.Users), percent(s.Share), value, short(s.Name)})
	}
	if r.Value == "" {
		for i := range rows {
			rows[i] = slices.Delete(rows[i], valueColumn, valueColumn+1)
		}
	}
	lines := aligned(rows)
	p.linef("%s", lines[0])
	for i, s := range segments {
		p.linef("%s", lines[i+1])
		definition, defined := g.Definition(s.ID)
		if defined && !strings.HasSuffix(s.Name, definition) {
			p.linef("%s%s", indent, definition)
		}
		if s.Detail != nil {
			p.detail(g, s.Detail)
		}
	}
	if hidden > 0 {
		p.linef("  and %s smaller", codec.Count(hidden))
	}
}

func (p *page) detail(g *describe.Group, d *describe.Detail) {
	var words []string
	for _, j := range d.Apart(g) {
		t, all := d.Traits[j], &g.Features[j]
		words = append(words, fmt.Sprintf("%s %s (%s)", t.Level, short(all.Label()), figure(t.Figure, all)))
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

func figure(f describe.Figure, all *describe.Feature) string {
	switch f.Statistic {
	case describe.StatisticMean:
		return "mean " + amount(f.Here) + " vs " + amount(f.Group)
	case describe.StatisticAbove:
		return percent(f.Here) + " vs " + percent(f.Group) + " above " + amount(all.Median)
	case describe.StatisticMissing:
		return "for " + percent(f.Here) + " vs " + percent(f.Group)
	}
	return amount(f.Here) + " vs " + amount(f.Group)
}
