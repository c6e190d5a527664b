package decode

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"shoal/internal/spec"
	"shoal/stages/delimited"
	"shoal/stages/scalar"
)

const noColumn = -1

// binding says where a table holds each path.
type binding struct {
	header  []string
	columns []int // by input, or noColumn
}

// Fold reduces a column's name to what tells it apart, so that "Guest ID" and guest_id are the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// FindColumn returns the index of the column with a name or, failing that, with the same name once folded. It is -1 if there is none.
func FindColumn(header []string, name string) (int, error) {
	return findColumn(header, foldAll(header), name)
}

func foldAll(header []string) []string {
	folded := make([]string, len(header))
	for i, name := range header {
		folded[i] = Fold(name)
	}
	return folded
}

func findColumn(header, folded []string, name string) (int, error) {
	wanted := name
	if !slices.Contains(header, name) {
		header, wanted = folded, Fold(name)
	}
	i := slices.Index(header, wanted)
	if i < 0 || wanted == "" {
		return noColumn, nil
	}
	if j := slices.Index(header[i+1:], wanted); j >= 0 {
		return noColumn, fmt.Errorf("columns %d and %d are both named %q; rename one", i+1, i+j+2, name)
	}
	return i, nil
}

// Columns returns the column that each of the source's fields reads in a table, or -1. It fails as BindColumns does.
func (s *Source) Columns(header []string) ([]int, error) {
	b, err := s.bind(header)
	columns := make([]int, len(s.fields))
	for i, f := range s.fields {
		if columns[i] = noColumn; f.input != noInput {
			columns[i] = b.columns[f.input]
		}
	}
	return columns, err
}

func (s *Source) bind(header []string) (binding, error) {
	b := binding{header: header, columns: make([]int, len(s.paths))}
	folded := foldAll(header)
	for i, path := range s.paths {
		var err error
		if s.envelope != nil {
			path = rowPath(path)
		}
		if b.columns[i], err = findColumn(header, folded, path); err != nil {
			return b, err
		}
	}
	var lacking []*field
	for _, f := range s.fields {
		mustHave := f.required || f.input != noInput && (f.isUser || f.described.Unmapped != "")
		if mustHave && b.columns[f.input] == noColumn {
			lacking = append(lacking, f)
		}
	}
	if len(lacking) > 0 {
		return b, b.explain(lacking)
	}
	return b, nil
}

func (b binding) explain(lacking []*field) error {
	var unused, names []string
	for i, column := range b.header {
		if !slices.Contains(b.columns, i) {
			unused = append(unused, column)
		}
	}
	for _, f := range lacking {
		names = append(names, fmt.Sprintf("%q", f.described.From))
	}
	const shown = 30
	columns := strings.Join(b.header[:min(len(b.header), shown)], ", ")
	if len(b.header) > shown || len(columns) > 600 {
		columns = fmt.Sprintf("%.600s…", columns)
	}
	first := lacking[0]
	return fmt.Errorf("there is no column %s among %s; name the right one, as in --map %s=%.60s", strings.Join(names, " or "), columns,
		first.name, cmp.Or(spec.Nearest(first.described.From, unused), "COLUMN"))
}

// BindColumns prepares for the rows of a table. It fails if a column that the source needs is not there.
func (d *Decoder) BindColumns(header []string) (err error) {
	d.table, err = d.bind(header)
	return err
}

// SetDecimal overrides the source's decimal mark for numbers in text. 0 allows only plain numbers such as 1234.5.
func (d *Decoder) SetDecimal(mark byte) { d.decimal = mark }

// Row decodes a row of the table that BindColumns was given. Spaces around a cell do not count.
func (d *Decoder) Row(cells [][]byte, latest int64) (*Record, error) {
	if err := d.table.check(cells); err != nil {
		return nil, err
	}
	d.scratch, d.tabular = d.scratch[:0], true
	d.record.Env.Reset()
	for i, column := range d.table.columns {
		if c := &d.cells[i]; column == noColumn {
			c.kind = absent
		} else {
			c.kind, c.text = textCell, scalar.Trim(cells[column])
		}
	}
	record, err := d.finish(false, latest)
	if err != nil && d.table.isHeader(cells) {
		return nil, ErrSkipped
	}
	return record, err
}

func (b binding) check(cells [][]byte) error {
	switch width := len(b.header); {
	case len(cells) == width:
		return nil
	case len(cells) < width:
		return rejectf(Malformed, "the row has %d cells, but there are %d columns", len(cells), width)
	case !delimited.Blank(cells[width:]):
		return rejectf(Malformed, "the row has %d cells, but there are %d columns; a cell that holds the delimiter needs quotes", len(cells), width)
	}
	return nil
}

// isHeader spots the header where files were joined end to end, or produced to a topic whole.
func (b binding) isHeader(cells [][]byte) bool {
	for i, name := range b.header {
		if !strings.EqualFold(name, strings.TrimPrefix(scalar.View(scalar.Trim(cells[i])), "\ufeff")) {
			return false
		}
	}
	return true
}

// line decodes a message that is one CSV row.
func (d *Decoder) line(value []byte, latest int64) (*Record, error) {
	if d.splitter == nil {
		if d.BindColumns(d.described.Columns) != nil {
			return nil, d.CheckTopic(false)
		}
		d.splitter = delimited.NewSplitter(cmp.Or(d.described.Delimiter, ","))
	}
	switch cells, rest, err := d.splitter.Row(value); {
	case err != nil:
		return nil, rejectf(Malformed, "%v", err)
	case len(scalar.Trim(rest)) > 0:
		return nil, rejectf(Malformed, "the message holds several rows; produce one in each")
	case delimited.Blank(cells):
		return nil, ErrSkipped
	default:
		return d.Row(cells, latest)
	}
}
