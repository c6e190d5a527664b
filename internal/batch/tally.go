package batch

import (
	"fmt"
	"strings"

	"shoal/internal/files"
	"shoal/internal/inspect"
)

// Tally says what became of the input.
type Tally struct {
	// Records is the sum of the outcomes: used, replaced, filtered, skipped, rejected and later.
	Records int64 `json:"records"`
	files.Counts
	inspect.Summary
	// Later counts the records that came after AsOf. They are not among those used.
	Later int64 `json:"later"`
	// Inactive counts the users whom Write left out because none of their events is within a window.
	Inactive int64 `json:"inactive"`
	// Steps and Changes are a walk's.
	Steps   int   `json:"steps,omitempty"`
	Changes int64 `json:"changes,omitempty"`
	// Columns, Categories and LeftOut are a table's.
	Columns    []string  `json:"columns,omitempty"`
	Categories []string  `json:"categories,omitempty"`
	LeftOut    []LeftOut `json:"left_out,omitempty"`
}

// total completes the tally.
func (t *Tally) total() {
	t.Records = t.Used + t.Replaced + t.Filtered + t.Skipped + t.Rejected + t.Later
	t.Causes, t.Hints = append([]*inspect.Cause{}, t.Causes...), append([]string{}, t.Hints...)
}

// Lines puts the tally into words.
func (t Tally) Lines() []string {
	records := fmt.Sprintf("Records: %d used", t.Used)
	for _, count := range []struct {
		n    int64
		what string
	}{
		{t.Replaced, "replaced by another version"},
		{t.Rejected, "rejected"},
		{t.Filtered, "filtered out"},
		{t.Skipped, "empty"},
		{t.Later, "later than --as-of"},
	} {
		if count.n > 0 {
			records += fmt.Sprintf(", %d %s", count.n, count.what)
		}
	}
	lines := []string{records}
	const shownCauses = 3
	for _, c := range t.Causes[:min(len(t.Causes), shownCauses)] {
		lines = append(lines, fmt.Sprintf("Rejected: %d as on line %d: %s", c.Count, c.Line, c.Detail))
	}
	for _, hint := range t.Hints {
		lines = append(lines, "Hint: "+hint)
	}
	if len(t.Columns) > 0 {
		lines = append(lines, "Columns: "+strings.Join(t.Columns, ", "))
	}
	if len(t.Categories) > 0 {
		lines = append(lines, "Categories, not amounts (--keep makes one an amount): "+strings.Join(t.Categories, ", "))
	}
	if len(t.LeftOut) > 0 {
		lines = append(lines, "Left out: "+t.leftOut())
	}
	if t.Inactive > 0 {
		lines = append(lines, fmt.Sprintf("Users left out, as none of their events counts any more: %d", t.Inactive))
	}
	if t.Steps > 0 {
		lines = append(lines, fmt.Sprintf("Walk: %d steps, %d changes", t.Steps, t.Changes))
	}
	return lines
}

func (t Tally) leftOut() string {
	var columns []string
	for _, l := range t.LeftOut {
		columns = append(columns, fmt.Sprintf("%s (%s)", l.Column, l.Reason))
	}
	return strings.Join(columns, ", ")
}
