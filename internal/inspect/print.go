package inspect

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"shoal/internal/spec"
	"shoal/internal/summary"
)

// Write prints the finding for a person.
func (f *Finding) Write(w io.Writer) error {
	table := summary.NewTable(w)
	fmt.Fprintf(table, "\n%s: %d used, %d filtered, %d skipped, %d rejected",
		f.File, f.Used, f.Filtered, f.Skipped, f.Rejected)
	if f.Replaced > 0 {
		fmt.Fprintf(table, ", %d replaced by another version", f.Replaced)
	}
	fmt.Fprintln(table)
	if !f.First.IsZero() {
		fmt.Fprintf(table, "Times run from %s to %s\n", f.First.Format(time.RFC3339), f.Last.Format(time.RFC3339))
	}
	for _, source := range f.spec.Sources {
		f.writeRecords(table, source)
	}
	if len(f.Rejects) > 0 {
		fmt.Fprintln(table, "\nRejected\tcause\tfirst example")
	}
	for _, g := range f.Rejects {
		fmt.Fprintf(table, "%d\t%s\t%s %d: %s\n", g.Count, g.Cause, f.unit, g.Line, g.Detail)
	}
	for _, hint := range f.Hints {
		fmt.Fprintf(table, "\nHint: %s\n", hint)
	}
	return table.Flush()
}

// writeRecords gives each record a column, as there are few of them and may be many fields.
func (f *Finding) writeRecords(w io.Writer, source *spec.Source) {
	records := slices.DeleteFunc(slices.Clone(f.Records), func(r Record) bool { return r.Source != source.Name })
	if len(records) == 0 {
		return
	}
	row := func(name string, cell func(Record) string) {
		cells := []string{name}
		for _, r := range records {
			cells = append(cells, cell(r))
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	row("\n"+source.Name, func(r Record) string {
		if r.Removed {
			return fmt.Sprintf("%s %d (removal)", f.unit, r.Line)
		}
		return fmt.Sprintf("%s %d", f.unit, r.Line)
	})
	roles := map[string]string{
		source.User: " (user)", source.Time: " (time)", source.ID: " (id)", source.Updated: " (updated)",
	}
	for _, field := range source.Fields {
		row("  "+field.Name+roles[field.Name], func(r Record) string {
			switch value := r.Fields[field.Name].(type) {
			case nil:
				return "-"
			case float64:
				return fmt.Sprintf("%.15g", value)
			default:
				return strings.Trim(fmt.Sprintf("%.32q", fmt.Sprint(value)), `"`)
			}
		})
	}
}
