package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"unicode/utf8"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/delimited"
	"shoal/stages/scalar"
)

// headRows is how far into a table its header is looked for.
const headRows = 100

var (
	errNoRecords = errors.New("it holds no records")

	jsonLines  = regexp.MustCompile(`^\s*\{[ \t]*["}]|\n\{"`)
	jsonSpread = regexp.MustCompile(`^\s*(\{[ \t\r]*\n|\[\s*[{\]])`)

	// On a tie the earlier wins, as a file with semicolons often has as many decimal commas.
	usualDelimiters = []string{"\t", ";", ",", "|", "::", delimited.Whitespace}
)

func (f *file) startText(text io.Reader, w wishes) error {
	r := &lineReader{text: text, line: 1}
	if err := r.fill(); err != nil {
		return err
	}
	if bytes.IndexByte(r.pending, '\n') < 0 && bytes.IndexByte(r.pending, '\r') >= 0 {
		r.text = returnsAsBreaks{text}
		replaceReturns(r.pending)
	}
	f.next = r.next
	firstLine, _ := delimited.CutLine(bytes.TrimSpace(r.pending))
	switch head := r.pending[:min(len(r.pending), 1024)]; {
	case len(firstLine) == 0 && r.ended:
		return errNoRecords
	case bytes.Count(head, []byte{0}) > len(head)/8:
		return errors.New("it is not text; if it is UTF-16 with no byte-order mark, state `encoding: utf-16le`")
	case jsonSpread.Match(head):
		inArray := false
		f.next = func(c *chunk) error { return r.nextValues(c, &inArray) }
	case len(firstLine) > decode.MaxRecordBytes:
		return r.tooLong()
	case !jsonLines.Match(head):
		if err := f.findTextHeader(r, w); err != nil {
			return err
		}
		r.splitter = delimited.NewSplitter(f.delimiter)
	}
	if err := f.readFirst(); err != nil {
		return err
	}
	if f.decimal = cmp.Or(w.settings().Decimal, "\x00")[0]; f.decimal == 0 && f.header != nil {
		return f.findDecimal(w)
	}
	return nil
}

// readFirst reads ahead, so that the first records can be looked at before any is used.
func (f *file) readFirst() error {
	f.first = &chunk{}
	if err := f.next(f.first); errors.Is(err, io.EOF) {
		return errNoRecords
	} else if err != nil {
		return err
	}
	return nil
}

// returnsAsBreaks reads a file whose lines end in CR alone.
type returnsAsBreaks struct{ io.Reader }

func (r returnsAsBreaks) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	replaceReturns(p[:n])
	return n, err
}

func replaceReturns(text []byte) {
	for i, c := range text {
		if c == '\r' {
			text[i] = '\n'
		}
	}
}

// head is the first rows of a table, under one guess at its delimiter.
type head struct {
	delimiter string
	rows      [][]string
	ends      []int // where each row ends in the text
}

func splitHead(text []byte, delimiter string) head {
	h, splitter := head{delimiter: delimiter}, delimited.NewSplitter(delimiter)
	for rest := text; len(rest) > 0 && len(h.rows) < headRows; {
		cells, after, err := splitter.Row(rest)
		if rest = after; err == nil && !delimited.Blank(cells) {
			h.rows, h.ends = append(h.rows, delimited.Strings(cells[:min(len(cells), maxColumns+1)])), append(h.ends, len(text)-len(rest))
		}
	}
	return h
}

// shape returns the commonest number of cells above one, and how many rows have it.
func (h head) shape() (width, rows int) {
	counts := map[int]int{}
	for _, row := range h.rows {
		if counts[len(row)]++; len(row) > 1 && counts[len(row)] > rows {
			width, rows = len(row), counts[len(row)]
		}
	}
	if 2*rows < len(h.rows) && counts[1] > rows {
		return 1, 0
	}
	return width, rows
}

// likelyHeader returns the first row that is as wide as the table and, unlike a title, mostly filled.
func (h head) likelyHeader() int {
	width, _ := h.shape()
	return max(0, slices.IndexFunc(h.rows, func(row []string) bool {
		filled := len(slices.DeleteFunc(slices.Clone(row), func(cell string) bool { return cell == "" }))
		return len(row) >= width && (2*filled > width || width == 2 && row[0] == "")
	}))
}

func (f *file) findTextHeader(r *lineReader, w wishes) error {
	var heads []head
	for _, delimiter := range usualDelimiters {
		if heads = append(heads, splitHead(r.pending, cmp.Or(w.settings().Delimiter, delimiter))); w.settings().Delimiter != "" {
			break
		}
	}
	// Spaces are in all kinds of text, so they are the last resort.
	fit := func(h head) int {
		_, rows := h.shape()
		if h.delimiter == delimited.Whitespace {
			return (rows + 1) / 2
		}
		return rows
	}
	slices.SortStableFunc(heads, func(a, b head) int { return fit(b) - fit(a) })
	h, row, err := f.chooseHeader(heads, w)
	if err != nil {
		return err
	}
	if f.delimiter = h.delimiter; row >= 0 {
		r.drop(h.ends[row])
	}
	return nil
}

// maxColumns is a spreadsheet's limit.
const maxColumns = 16384

// chooseHeader sets the header, and returns the head that it is in and its row, or -1 if the file has none.
func (f *file) chooseHeader(heads []head, w wishes) (head, int, error) {
	best := heads[0]
	if len(best.rows) == 0 {
		return best, 0, errNoRecords
	}
	likely, stated := best.likelyHeader(), w.settings().Columns
	if len(best.rows[likely]) > maxColumns {
		return best, 0, fmt.Errorf("it has over %d columns, which is the limit", maxColumns)
	}
	for _, h := range heads {
		for i, row := range h.rows {
			if len(w.sources) > 0 && (len(stated) == 0 || i == h.likelyHeader()) && w.accept(row) == nil {
				f.header = row
				return h, i, nil
			}
		}
	}
	f.header = best.rows[likely]
	allNumbers := !slices.ContainsFunc(f.header, func(name string) bool { _, ok := scalar.Number([]byte(name)); return !ok })
	switch {
	case len(stated) > 0:
		f.header = stated
		return heads[max(0, slices.IndexFunc(heads, func(h head) bool { width, _ := h.shape(); return width == len(stated) }))], -1, w.accept(stated)
	case slices.ContainsFunc(f.header, func(name string) bool { return !utf8.ValidString(name) }):
		return best, 0, errors.New("its header is not UTF-8; save the file as UTF-8, or state the source's `encoding`, such as windows-1252")
	case len(w.sources) > 0 && allNumbers:
		return best, 0, errors.New("it has no header; list its `columns` in the source")
	case allNumbers:
		f.header, f.headless = make([]string, len(f.header)), true
		for i := range f.header {
			f.header[i] = fmt.Sprintf("column%d", i+1)
		}
		return best, likely - 1, nil
	}
	return best, likely, w.accept(f.header)
}

// findDecimal sets the decimal mark if the first rows prove it, as 12,50 and 1,234.50 do and 1,234 does not.
func (f *file) findDecimal(w wishes) error {
	var columns []int
	w.eachField(f.header, func(field *spec.Field, column int) {
		if field.Type == spec.TypeNumber && field.Lookup == nil {
			columns = append(columns, column)
		}
	})
	if len(w.sources) == 0 && f.delimiter != "," {
		for column := range f.header {
			columns = append(columns, column)
		}
	}
	var points, commas, grouped int
	var doubt error
	f.each(f.first, func(line int, cells [][]byte, _ error) {
		for _, column := range columns {
			if len(cells) != len(f.header) {
				return
			}
			text := scalar.Trim(cells[column])
			_, plain := scalar.Number(text)
			_, point := scalar.Localised(text, '.')
			switch _, comma := scalar.Localised(text, ','); {
			case comma && plain && doubt == nil && bytes.IndexByte(text, '.') >= 0:
				doubt = fmt.Errorf(`line %d has %s, which among semicolons may mean thousands; state the source's decimal: "." or decimal: ","`, line, text)
			case comma && !point:
				commas++
			case point && !comma && plain:
				points++
			case point && !comma:
				grouped++
			}
		}
	})
	switch {
	case commas > points+grouped:
		f.decimal = ','
	case grouped > 0 && commas == 0:
		f.decimal = '.'
	case points == 0 && f.delimiter == ";" && len(w.sources) > 0:
		return doubt
	}
	return nil
}
