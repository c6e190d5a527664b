package results

import (
	"encoding/json"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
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
	t := &textTable{out: out, before: make([]string, len(columns)), end: "\n", quote: appendCSV}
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
	t := &textTable{out: out, end: "}\n", missing: "null", quote: appendJSON}
	opening := "{"
	for _, c := range columns {
		t.before = append(t.before, opening+string(appendJSON(nil, c.name))+":")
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

// number writes the shortest digits that read back as the same value.
func (r *textRows) number(value float64) {
	r.open()
	size := math.Abs(value)
	switch {
	case value == 0:
		r.bytes = append(r.bytes, '0')
	case math.IsNaN(value):
		r.bytes = append(r.bytes, r.table.missing...)
	case size < 1<<53 && value == math.Trunc(value):
		r.bytes = strconv.AppendInt(r.bytes, int64(value), 10)
	case size < 1e-6 || size >= 1e21:
		r.bytes = strconv.AppendFloat(r.bytes, value, 'e', -1, 64)
	default:
		r.bytes = strconv.AppendFloat(r.bytes, value, 'f', -1, 64)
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

// appendCSV writes a cell as RFC 4180 says, behind an apostrophe if a spreadsheet would run it.
func appendCSV(dst []byte, text string) []byte {
	if isFormula(text) {
		text = "'" + text
	}
	for i := range len(text) {
		if needsQuotes[text[i]] {
			return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
		}
	}
	return append(dst, text...)
}

// needsQuotes has semicolons and tabs too, since some spreadsheets start a new cell at them.
var needsQuotes = [256]bool{',': true, '"': true, '\r': true, '\n': true, ';': true, '\t': true}

func isFormula(text string) bool {
	text = strings.TrimLeft(text, " ")
	if text == "" {
		return false
	}
	switch text[0] {
	case '=', '@', '\t', '\r', '\n':
		return true
	case '+', '-':
		_, err := strconv.ParseFloat(text, 64)
		return err != nil || strings.Trim(text, "+-.0123456789eE") != ""
	}
	return false
}

func appendJSON(dst []byte, text string) []byte {
	if strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c > '~' || c == '"' || c == '\\' }) {
		quoted, _ := json.Marshal(text) // a string always encodes
		return append(dst, quoted...)
	}
	return append(append(append(dst, '"'), text...), '"')
}
