package files

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"shoal/internal/delimited"
	"shoal/internal/scalar"
	"shoal/internal/spec"
	"shoal/stages/decode"
)

// These bound a table of JSON records, which grows with its rows times all the keys that any of them has.
const (
	maxCells       = 1 << 26
	maxSampleCells = 1 << 23
)

// Table is a file's records, read with no spec. The nested values of JSON become columns that are named by paths.
type Table struct {
	// Name is the file's, for messages.
	Name    string
	Columns []*Column
	// Lines holds each row's line in the file.
	Lines []int
	// JSON says that the columns are paths.
	JSON bool
	// Headless says that the file has no header, so the columns were named for it.
	Headless bool
	// Partial says that the file has more records than this sample of it.
	Partial bool
	// Decimal is the decimal mark, if the numbers are not plain ones.
	Decimal byte

	byName map[string]*Column
	size   int
}

// NewTable returns a table with no rows. With no header, it is for JSON records.
func NewTable(name string, header []string) *Table {
	t := &Table{Name: name, JSON: header == nil, byName: map[string]*Column{}}
	for _, column := range header {
		t.addColumn(column)
	}
	return t
}

// ReadTable reads a file of any kind that Decode does. It fails on a row that does not fit the header.
func ReadTable(path string) (*Table, error) { return readTable(path, &spec.Source{}, 0) }

// SampleTable reads about so many bytes of a file's first records, and leaves out those that it cannot split.
// settings gives the file's delimiter, columns, encoding and sheet.
func SampleTable(path string, settings *spec.Source, size int) (*Table, error) {
	return readTable(path, settings, size)
}

var errSampled = errors.New("the sample is complete")

// readTable reads the whole file if sampleSize is 0.
func readTable(path string, settings *spec.Source, sampleSize int) (*Table, error) {
	var t *Table
	err := eachFile(path, readers{settings: settings}, sampleSize == 0, func(f *file) (err error) {
		if t == nil {
			if t, err = newTable(f, sampleSize > 0); err != nil {
				return err
			}
		} else if t.JSON != (f.header == nil) || !t.JSON && !slices.Equal(t.Header(), f.header) {
			return fmt.Errorf("%s has other columns than %s; unpack the zip and name the files that you want", f.name, t.Name)
		}
		return t.fill(f, sampleSize)
	})
	switch {
	case err != nil && !errors.Is(err, errSampled):
		return nil, err
	case t.Rows() == 0:
		return nil, fmt.Errorf("%s: %w", t.Name, errNoRecords)
	}
	return t, nil
}

func newTable(f *file, isSample bool) (*Table, error) {
	t := NewTable(f.name, f.header)
	t.Headless = f.headless
	for _, column := range t.Columns {
		if t.byName[column.Name] != column && column.Name != "" && !isSample {
			return nil, fmt.Errorf("%s: two columns are named %q; rename one", f.name, column.Name)
		}
	}
	if f.delimiter == "" {
		return t, nil
	}
	var m marks
	f.each(f.ahead[0], func(_ int, cells [][]byte, _ error) {
		for _, cell := range cells {
			m.note(scalar.CutAmount(scalar.Trim(cell)).Digits)
		}
	})
	t.Decimal = m.proven()
	return t, nil
}

func (t *Table) fill(f *file, sampleSize int) error {
	var c chunk
	for {
		err := f.read(&c)
		if errors.Is(err, io.EOF) {
			return nil
		}
		f.each(&c, func(line int, cells [][]byte, rowErr error) {
			if err != nil {
				return
			}
			if sampleSize > 0 && (t.size > sampleSize || t.Rows()*len(t.Columns) > maxSampleCells) {
				t.Partial, err = true, errSampled
				return
			}
			if rowErr == nil {
				rowErr = t.Add(line, cells)
			}
			if rowErr != nil && sampleSize == 0 {
				err = fmt.Errorf("%s:%d: %w", f.name, line, rowErr)
			}
		})
		if err != nil {
			return err
		}
	}
}

// Add adds a row of cells, or a JSON object as one cell.
func (t *Table) Add(line int, cells [][]byte) error {
	if t.JSON {
		return t.addObject(line, cells[0])
	}
	if width := len(t.Columns); len(cells) < width || !delimited.Blank(cells[width:]) {
		return fmt.Errorf("the row has %d cells, but there are %d columns", len(cells), width)
	}
	isName := func(c *Column, cell []byte) bool { return c.Name == string(cell) }
	if t.Rows() > 0 && slices.EqualFunc(t.Columns, cells, isName) {
		return nil // the header again, where files were joined
	}
	for i, column := range t.Columns {
		column.text = append(column.text, scalar.Trim(cells[i])...)
		t.size += len(cells[i]) + 1
	}
	t.endRow(line)
	return nil
}

func (t *Table) addObject(line int, object []byte) error {
	if len(t.Columns) >= maxColumns || t.Rows()*len(t.Columns) > maxCells {
		return fmt.Errorf("the records have %d different keys, which is more than a table of them can hold", len(t.Columns))
	}
	isValid := decode.Flatten(object, func(path string, text []byte) {
		if t.byName[path] == nil && len(t.Columns) < maxColumns && t.Rows()*len(t.Columns) <= maxCells {
			t.addColumn(path)
		}
		if column := t.byName[path]; column != nil {
			column.text = append(column.text[:column.start(t.Rows())], scalar.Trim(text)...)
		}
	})
	if !isValid {
		return errors.New("the record is not a valid JSON object")
	}
	t.size += len(object)
	t.endRow(line)
	return nil
}

func (t *Table) addColumn(name string) {
	t.byName[name] = &Column{Name: name, table: t, ends: make([]int, t.Rows())}
	t.Columns = append(t.Columns, t.byName[name])
}

func (t *Table) endRow(line int) {
	for _, column := range t.Columns {
		column.ends = append(column.ends, len(column.text))
	}
	t.Lines = append(t.Lines, line)
}

// Rows returns the number of rows.
func (t *Table) Rows() int { return len(t.Lines) }

// Header returns the columns' names.
func (t *Table) Header() []string {
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = column.Name
	}
	return names
}

// Column finds a column by name, in any case and spacing.
func (t *Table) Column(name string) (*Column, error) {
	switch i, err := decode.FindColumn(t.Header(), name); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	case i < 0:
		return nil, fmt.Errorf("%s has no column %q%s", t.Name, name, spec.Hint(name, t.Header()))
	default:
		return t.Columns[i], nil
	}
}
