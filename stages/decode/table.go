package decode

import (
	"strings"

	"shoal/internal/delimited"
	"shoal/internal/scalar"
)

// table says where the rows of a table hold a source's paths.
type table struct {
	header   []string
	direct   []directColumn
	embedded []embeddedColumn
}

// directColumn is a column that fills a cell.
type directColumn struct{ column, cell int }

// embeddedColumn is a column into whose JSON some paths go on.
type embeddedColumn struct {
	column int
	node   *node
}

// BindColumns prepares for the rows of a file. It fails if a column that the source needs is not there.
func (d *Decoder) BindColumns(header []string) (err error) {
	d.table, err = d.source.bind(header, true)
	return err
}

// Row decodes a row of the table that BindColumns was given.
func (d *Decoder) Row(row [][]byte, latest int64) ([]Record, error) {
	d.cells.reset()
	if err := d.table.scan(d.cells, row); err != nil {
		return nil, err
	}
	records, err := d.events(latest)
	if err != nil && d.table.isHeader(row) {
		return nil, ErrSkipped
	}
	return records, err
}

func (t *table) scan(into *cells, row [][]byte) error {
	if len(row) != len(t.header) {
		if err := t.checkWidth(row); err != nil {
			return err
		}
	}
	into.origin = fromTable
	at := into.at
	for _, b := range t.direct {
		c := &at[b.cell]
		c.kind, c.text = textCell, scalar.Trim(row[b.column])
	}
	if t.embedded == nil {
		return nil
	}
	for _, b := range t.embedded {
		into.put(b.node, cell{kind: textCell, text: scalar.Trim(row[b.column])})
	}
	return into.finish()
}

func (t *table) checkWidth(row [][]byte) error {
	const wrongWidth = "the row has %d cells, but there are %d columns"
	switch width := len(t.header); {
	case len(row) < width:
		return rejectf(Malformed, wrongWidth, len(row), width)
	case !delimited.Blank(row[width:]):
		return rejectf(Malformed, wrongWidth+"; a cell that holds the delimiter needs quotes", len(row), width)
	}
	return nil
}

// isHeader spots the header where files were joined end to end, or produced to a topic whole.
func (t *table) isHeader(row [][]byte) bool {
	for i, name := range t.header {
		if !strings.EqualFold(name, strings.TrimPrefix(scalar.View(scalar.Trim(row[i])), "\ufeff")) {
			return false
		}
	}
	return true
}
