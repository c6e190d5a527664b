package results

import (
	"io"
	"math"
	"time"

	"shoal/internal/codec"
)

// textTable is CSV or JSON Lines, which differ only in what surrounds a cell and how text is quoted.
type textTable struct {
	out     io.Writer
	before  []string // what precedes each column's cell
	end     string   // of a row
	missing string
	quote   func(dst []byte, text string) []byte
}

func newCSVTable(out io.Writer, columns []column) (table, error) {
	t := &textTable{out: out, before: make([]string, len(columns)), end: "\n", quote: codec.AppendCSV}
	for i := 1; i < len(columns); i++ {
		t.before[i] = ","
	}
	header := t.newRows()
	for _, c := range columns {
		header.text(c.name)
	}
	return t, header.flush()
}

func newJSONTable(out io.Writer, columns []column) table {
	t := &textTable{out: out, end: "}\n", missing: "null", quote: codec.AppendJSON}
	opening := "{"
	for _, c := range columns {
		t.before = append(t.before, opening+string(codec.AppendJSON(nil, c.name))+":")
		opening = ","
	}
	return t
}

func (t *textTable) newRows() rows { return &textRows{table: t} }
func (t *textTable) finish() error { return nil }

type textRows struct {
	table  *textTable
	bytes  []byte
	column int
}

func (r *textRows) text(value string) {
	r.open()
	if value == "" {
		r.bytes = append(r.bytes, r.table.missing...)
	} else {
		r.bytes = r.table.quote(r.bytes, value)
	}
	r.advance()
}

func (r *textRows) number(value float64) {
	r.open()
	if math.IsNaN(value) {
		r.bytes = append(r.bytes, r.table.missing...)
	} else {
		r.bytes = codec.AppendNumber(r.bytes, value)
	}
	r.advance()
}

func (r *textRows) time(value time.Time) {
	if value.IsZero() {
		r.text("")
		return
	}
	r.text(value.UTC().Format(time.RFC3339))
}

func (r *textRows) ending(write func(rows)) func() {
	encoded := &textRows{table: r.table, column: 1}
	write(encoded)
	return func() {
		r.bytes = append(r.bytes, encoded.bytes...)
		r.column = 0
	}
}

// open writes what comes before a cell.
func (r *textRows) open() {
	before := r.table.before[r.column]
	if len(before) == 1 {
		r.bytes = append(r.bytes, before[0]) // much quicker than a copy
	} else {
		r.bytes = append(r.bytes, before...)
	}
}

// advance moves to the next cell, and ends the row after its last.
func (r *textRows) advance() {
	r.column++
	if r.column == len(r.table.before) {
		r.bytes = append(r.bytes, r.table.end...)
		r.column = 0
	}
}

func (r *textRows) flush() error {
	_, err := r.table.out.Write(r.bytes)
	r.bytes = r.bytes[:0]
	return err
}
