package inspect

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"

	"shoal/internal/files"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

var idLike = regexp.MustCompile(`(?i:(^|[^a-z])(id|no|nr|number|ref|reference|key|uuid))$|[a-z](Id|ID)$`)

// hints compares what the sources read with what the start of the file holds.
func hints(s *spec.Spec, input files.Input, counts files.Counts) []string {
	hints := []string{}
	if counts.Used == 0 && counts.Filtered > 0 {
		hints = append(hints, "every record that could be read was filtered out; compare `where` with the values in the file, minding their case")
	}
	if info, err := os.Stat(input.Path); err != nil || !info.Mode().IsRegular() {
		return hints // a pipe cannot be read again
	}
	table, err := files.SampleTable(input.Path, &spec.Source{}, 1<<20)
	if err != nil || len(s.Sources[input.Sources[0]].Columns) > 0 {
		return hints
	}
	for _, i := range input.Sources {
		hints = append(hints, columnHints(s.Sources[i], table)...)
	}
	return hints
}

func columnHints(source *spec.Source, table *files.Table) (hints []string) {
	if source.Envelope != "" {
		return nil
	}
	if source.Field("op") == nil && isChangeEvent(table) {
		return []string{"the records look like Debezium change events; give the source `envelope: debezium` and an `id`"}
	}
	unread := table.Header()
	var absent []*spec.Field
	for _, f := range source.Fields {
		if f.From == "" {
			continue
		}
		reads := func(column string) bool {
			if table.JSON { // keys match exactly, and a list is read whole
				return column == f.From || regexp.MustCompile(`^`+regexp.QuoteMeta(f.From)+`\.\d+$`).MatchString(column)
			}
			return decode.Fold(column) == decode.Fold(f.From)
		}
		if !slices.ContainsFunc(table.Header(), reads) {
			absent = append(absent, f)
		}
		unread = slices.DeleteFunc(unread, reads)
	}
	eventID := likelyEventID(table, unread)
	for _, f := range absent {
		nearest := nearMiss(f.From, unread)
		switch {
		case f.Name == source.ID && f.Optional:
			hints = append(hints, fmt.Sprintf("there is no %s, so a repeat or an amendment counts as a new event, and a cancellation removes nothing; if a column identifies the event, add --map %s=%s",
				f.From, f.Name, cmp.Or(nearest, eventID, "COLUMN")))
		case nearest != "":
			hints = append(hints, fmt.Sprintf("there is no %s, but nothing reads %s; try --map %s=%[2]s", f.From, nearest, f.Name))
		case !f.Optional && f.Default == "":
			hints = append(hints, fmt.Sprintf("there is no %s; try --map %s=%s, or make the field `optional`", f.From, f.Name, cmp.Or(spec.Nearest(f.From, unread), "COLUMN")))
		}
	}
	if column, err := table.Column(eventID); err == nil && source.ID == "" && distinct(column, table.Rows()) < table.Rows() {
		hints = append(hints, fmt.Sprintf("some values of %s repeat; if those records are versions of one event, give the source `id: %[1]s`", eventID))
	}
	if user, err := table.Column(source.Field(source.User).From); err == nil && formattedNumber.MatchString(user.Text(0)) {
		hints = append(hints, fmt.Sprintf("the user %s looks like a formatted number; ids are kept as they are written, so it will not match the same id in plain digits", user.Text(0)))
	}
	return hints
}

var formattedNumber = regexp.MustCompile(`^\d+[.,]0+$|^\d{1,3}([,\p{Zs}]\d{3})+$`)

// nearMiss returns a column that differs from name by a slip, or that only adds to it.
func nearMiss(name string, columns []string) string {
	if i := slices.IndexFunc(columns, func(column string) bool { return spec.Resembles(decode.Fold(name), decode.Fold(column)) }); i >= 0 {
		return columns[i]
	}
	return ""
}

// likelyEventID returns a column that is named like an id and has a different value in most rows.
func likelyEventID(table *files.Table, among []string) string {
	for _, column := range table.Columns {
		if slices.Contains(among, column.Name) && idLike.MatchString(column.Name) && 3*distinct(column, table.Rows()) >= 2*table.Rows() {
			return column.Name
		}
	}
	return ""
}

func distinct(column *files.Column, rows int) int {
	seen := map[string]bool{}
	for row := range rows {
		seen[column.Text(row)] = true
	}
	return len(seen)
}

var changedRow = regexp.MustCompile(`^(payload\.)?after\.`)

func isChangeEvent(table *files.Table) bool {
	header := table.Header()
	return table.JSON && slices.ContainsFunc(header, changedRow.MatchString) && (slices.Contains(header, "op") || slices.Contains(header, "payload.op"))
}
