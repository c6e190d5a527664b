package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/delimited"
	"shoal/stages/scalar"
)

// Table is a whole file, read with no spec. The nested values of JSON become columns with dotted names.
type Table struct {
	// Name is the file's, for messages.
	Name    string
	Columns []*Column
	// Lines holds each row's line in the file.
	Lines []int
	// JSON says that the columns are paths. Headless says that the file had only numbers, and the columns were named for it.
	JSON, Headless bool
	// Decimal is the decimal mark, if the numbers are not plain ones.
	Decimal byte
}

// Column is one column of a Table.
type Column struct {
	Name  string
	table *Table
	text  []byte
	ends  []int
}

// ReadTable reads a file of any kind that Decode does. It fails on a row that does not fit the header.
func ReadTable(path string) (*Table, error) { return readTable(path, false) }

// SampleTable reads the first megabyte or so of a file's records, and leaves out those that it cannot split.
func SampleTable(path string) (*Table, error) { return readTable(path, true) }

func readTable(path string, sample bool) (*Table, error) {
	f, err := open(path, nil, !sample)
	if err != nil {
		return nil, err
	}
	defer f.close()
	t := &Table{Name: f.name, JSON: f.header == nil, Headless: f.headless, Decimal: f.decimal}
	byName := map[string]*Column{}
	for _, name := range f.header {
		if byName[name] != nil && name != "" && !sample {
			return nil, fmt.Errorf("%s: two columns are named %q; rename one", f.name, name)
		}
		byName[name] = t.addColumn(name)
	}
	var c chunk
	for more := true; more; more = !sample {
		if err = f.read(&c); err != nil {
			break
		}
		f.each(&c, func(line int, cells [][]byte, rowErr error) {
			if rowErr == nil && f.header == nil {
				rowErr = t.addObject(line, cells[0], byName)
			} else if rowErr == nil {
				rowErr = t.addRow(line, cells)
			}
			if rowErr != nil && err == nil && !sample {
				err = fmt.Errorf("%s:%d: %w", f.name, line, rowErr)
			}
		})
		if err != nil {
			break
		}
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if t.Rows() == 0 {
		return nil, fmt.Errorf("%s: %w", f.name, errNoRecords)
	}
	return t, nil
}

func (t *Table) addColumn(name string) *Column {
	t.Columns = append(t.Columns, &Column{Name: name, table: t, ends: make([]int, t.Rows())})
	return t.Columns[len(t.Columns)-1]
}

func (t *Table) endRow(line int) {
	for _, column := range t.Columns {
		column.ends = append(column.ends, len(column.text))
	}
	t.Lines = append(t.Lines, line)
}

func (t *Table) addRow(line int, cells [][]byte) error {
	if width := len(t.Columns); len(cells) < width || !delimited.Blank(cells[width:]) {
		return fmt.Errorf("the row has %d cells, but there are %d columns", len(cells), width)
	}
	for i, column := range t.Columns {
		column.text = append(column.text, scalar.Trim(cells[i])...)
	}
	t.endRow(line)
	return nil
}

func (t *Table) addObject(line int, value []byte, byName map[string]*Column) error {
	if _, ok := decode.ValueEnd(scalar.Trim(value)); !ok || !json.Valid(value) || scalar.Trim(value)[0] != '{' {
		return errors.New("the record is not a valid JSON object")
	}
	tokens := json.NewDecoder(bytes.NewReader(value))
	tokens.UseNumber()
	flatten(tokens, "", func(path, text string) {
		if byName[path] == nil && len(t.Columns) < maxColumns {
			byName[path] = t.addColumn(path)
		}
		if column := byName[path]; column != nil {
			column.text = append(column.text[:column.start(t.Rows())], text...)
		}
	})
	t.endRow(line)
	if len(t.Columns) >= maxColumns {
		return fmt.Errorf("the records have over %d keys, which is the limit", maxColumns)
	}
	return nil
}

// flatten visits the single values of valid JSON, in order.
func flatten(tokens *json.Decoder, path string, visit func(path, text string)) {
	token, _ := tokens.Token()
	if _, nested := token.(json.Delim); !nested {
		if token != nil {
			visit(path, fmt.Sprint(token))
		}
		return
	}
	if path != "" {
		path += "."
	}
	for i := 0; tokens.More(); i++ {
		var step any = strconv.Itoa(i)
		if token == json.Delim('{') {
			step, _ = tokens.Token()
		}
		flatten(tokens, path+fmt.Sprint(step), visit)
	}
	_, _ = tokens.Token()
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
	i, err := decode.FindColumn(t.Header(), name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.Name, err)
	} else if i < 0 {
		return nil, fmt.Errorf("%s has no column %q%s", t.Name, name, spec.Hint(name, t.Header()))
	}
	return t.Columns[i], nil
}

func (c *Column) start(row int) int {
	if row == 0 {
		return 0
	}
	return c.ends[row-1]
}

func (c *Column) cell(row int) []byte { return c.text[c.start(row):c.ends[row]] }

// Text returns a cell, without the spaces around it.
func (c *Column) Text(row int) string { return scalar.View(c.cell(row)) }

var missingCells = []string{"", "?", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "NULL", "null", `\N`}

// Missing reports whether a cell is empty or holds a usual word for no value, such as NA.
func (c *Column) Missing(row int) bool { return slices.Contains(missingCells, c.Text(row)) }

// ErrNotNumeric is wrapped by the error for a column that is mostly not numbers.
var ErrNotNumeric = errors.New("is not numeric")

// Numbers returns the column's numbers, with NaN where one is missing. A column of text fails with ErrNotNumeric.
// A stray text among numbers fails with another error, which callers should report, not take as a reason to leave the column out.
func (c *Column) Numbers() ([]float64, error) {
	numbers := make([]float64, len(c.ends))
	var good, bad, firstBad int
	for row := range numbers {
		text := c.cell(row)
		n, ok := scalar.Number(text)
		if c.table.Decimal != 0 {
			n, ok = scalar.Localised(text, c.table.Decimal)
		}
		if numbers[row] = n; ok {
			good++
			continue
		}
		if numbers[row] = math.NaN(); c.Missing(row) {
			continue
		}
		if bad++; bad == 1 {
			firstBad = row
		}
		if _, ok := scalar.Localised(text, ','); ok { // a number, in a notation that the file does not settle
			good += 2
		}
	}
	switch {
	case good <= bad:
		return nil, fmt.Errorf("%s: column %q %w", c.table.Name, c.Name, ErrNotNumeric)
	case bad > 0:
		return nil, fmt.Errorf("%s:%d: column %q holds %.60q among its numbers; write it as a plain number such as 1234.5, or ignore the column",
			c.table.Name, c.table.Lines[firstBad], c.Name, c.Text(firstBad))
	}
	return numbers, nil
}
