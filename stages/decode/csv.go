package decode

import (
	"cmp"

	"shoal/internal/delimited"
	"shoal/internal/scalar"
)

// csvFormat is one row of delimited text in each record.
type csvFormat struct {
	table     *table
	delimiter string
	// err is why a topic cannot be read. Files have their own header, so they still can.
	err error
}

func newCSVFormat(s *Source) (format, error) {
	source := s.described
	f := &csvFormat{delimiter: cmp.Or(source.Delimiter, ",")}
	var err error
	f.table, err = s.bind(source.Columns, false)
	switch {
	case len(source.Columns) == 0:
		const noColumns = "source %q reads CSV from a topic, which has no header; list its `columns`"
		f.err = source.Errorf("format", noColumns, source.Name)
	case err != nil:
		f.err = source.Errorf("columns", "%w", err)
	}
	return f, nil
}

func (f *csvFormat) checkTopic(bool) error { return f.err }

func (f *csvFormat) newScanner(into *cells, _ *schemaFinder) scanner {
	return &csvScanner{format: f, cells: into, splitter: delimited.NewSplitter(f.delimiter)}
}

type csvScanner struct {
	format   *csvFormat
	cells    *cells
	splitter *delimited.Splitter
}

func (s *csvScanner) scan(value, _ []byte) error {
	if s.format.err != nil {
		return s.format.err
	}
	t := s.format.table
	switch row, rest, err := s.splitter.Row(value); {
	case err != nil:
		return rejectf(Malformed, "%v", err)
	case len(scalar.Trim(rest)) > 0:
		return rejectf(Malformed, "the message holds several rows; produce one in each")
	case delimited.Blank(row) || len(row) >= len(t.header) && mayBeName(row[0], t.header[0]) && t.isHeader(row):
		return ErrSkipped
	default:
		return t.scan(s.cells, row)
	}
}

// mayBeName spares nearly every row the comparison with the header.
func mayBeName(cell []byte, name string) bool {
	cell = scalar.Trim(cell)
	return len(cell) == 0 || name == "" || cell[len(cell)-1]|0x20 == name[len(name)-1]|0x20
}
