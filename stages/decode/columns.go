package decode

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"shoal/internal/spec"
)

const noColumn = -1

// Fold reduces a column's name to what tells it apart, so that "Guest ID" and guest_id are the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// FindColumn returns the index of the column with a name or, failing that, with the same name once folded.
// It is -1 if there is none.
func FindColumn(header []string, name string) (int, error) { return newHeader(header).find(name) }

// header is the names of a table's columns.
type header struct{ names, folded []string }

func newHeader(names []string) header {
	h := header{names: names, folded: make([]string, len(names))}
	for i, name := range names {
		h.folded[i] = Fold(name)
	}
	return h
}

func (h header) find(name string) (int, error) {
	among, wanted := h.names, name
	if !slices.Contains(among, name) {
		among, wanted = h.folded, Fold(name)
	}
	i := slices.Index(among, wanted)
	if i < 0 || wanted == "" {
		return noColumn, nil
	}
	if j := slices.Index(among[i+1:], wanted); j >= 0 {
		return noColumn, fmt.Errorf("columns %d and %d are both named %q; rename one", i+1, i+j+2, name)
	}
	return i, nil
}

// Columns returns the column that each of the source's fields reads in a table, or -1. It fails as BindColumns does.
// A field that reads JSON within a column has -1 too.
func (s *Source) Columns(names []string) ([]int, error) {
	t, err := s.bind(names, true)
	columns := slices.Repeat([]int{noColumn}, len(s.fields))
	for i, f := range s.fields {
		if j := slices.IndexFunc(t.direct, func(b directColumn) bool { return b.cell == f.input }); j >= 0 {
			columns[i] = t.direct[j].column
		}
	}
	return columns, err
}

// bind finds the source's paths among the columns of a file, or of the rows on a topic.
func (s *Source) bind(names []string, isFile bool) (*table, error) {
	t, h := &table{header: names}, newHeader(names)
	hasEntries := t.bindEmbedded(h, s.row, append(s.eachSteps(), step{selector: everyEntry}))
	if s.entries != nil && !hasEntries {
		return t, fmt.Errorf("there is no column %q with a JSON list, which `each` needs", s.described.Each)
	}
	found := make([]bool, len(s.paths))
	for input, path := range s.paths {
		path = s.rowPath(path)
		column, err := h.find(path)
		switch {
		case err != nil:
			return t, err
		case column != noColumn:
			t.direct = append(t.direct, directColumn{column, input})
			if n := s.row.child(path); n != nil && n.takesList {
				t.embed(column, n)
			}
			found[input] = true
		case IsMetadata(path):
			found[input] = !isFile || s.isProfile && path == timestampPath
		default:
			found[input] = t.bindEmbedded(h, s.row, parsePath(path)) || hasEntries
		}
	}
	if column := slices.Index(names, deletedKey); column >= 0 && s.deletedMarker != noInput {
		t.direct = append(t.direct, directColumn{column, s.deletedMarker})
	}
	var lacking []*field
	for _, f := range s.fields {
		if f.input != noInput && !found[f.input] && f.needsColumn() {
			lacking = append(lacking, f)
		}
	}
	if len(lacking) > 0 {
		return t, t.explain(lacking)
	}
	return t, nil
}

func (f *field) needsColumn() bool {
	return f.isUser || f.described.Unmapped != "" || !f.optional && f.described.Default == ""
}

// bindEmbedded looks for a column that is named by the first of some steps, so that the rest lead into its JSON.
func (t *table) bindEmbedded(h header, n *node, steps []step) bool {
	var names []string
	for i := 0; i < len(steps)-1 && steps[i].name != ""; i++ {
		names = append(names, steps[i].name)
		n = n.child(steps[i].name)
		if column, _ := h.find(strings.Join(names, ".")); column != noColumn && n != nil {
			t.embed(column, n)
			return true
		}
	}
	return false
}

func (t *table) embed(column int, n *node) {
	if !slices.Contains(t.embedded, embeddedColumn{column, n}) {
		t.embedded = append(t.embedded, embeddedColumn{column, n})
	}
}

func (t *table) explain(lacking []*field) error {
	var unused, names []string
	for i, name := range t.header {
		if !slices.ContainsFunc(t.direct, func(b directColumn) bool { return b.column == i }) {
			unused = append(unused, name)
		}
	}
	for _, f := range lacking {
		names = append(names, fmt.Sprintf("%q", f.described.From))
	}
	const shown = 30
	columns := strings.Join(t.header[:min(len(t.header), shown)], ", ")
	if len(t.header) > shown || len(columns) > 600 {
		columns = fmt.Sprintf("%.600s…", columns)
	}
	first := lacking[0]
	return &MissingColumnError{
		Field:   first.name,
		Nearest: spec.Nearest(first.described.From, unused),
		message: fmt.Sprintf("there is no column %s among %s", strings.Join(names, " or "), columns),
	}
}

// MissingColumnError says that a table lacks a column that a source needs.
type MissingColumnError struct {
	// Field is the first field that has no column, and Nearest is the unread column most like its own, if any.
	Field, Nearest string
	message        string
}

func (e *MissingColumnError) Error() string { return e.message }
