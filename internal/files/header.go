package files

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"shoal/internal/delimited"
	"shoal/internal/scalar"
)

const (
	// headRows is how far into a table its header is looked for.
	headRows = 100
	// maxColumns is a spreadsheet's limit.
	maxColumns  = 16384
	commentMark = '#'
)

// On a tie the earlier wins, as a file with semicolons often has as many decimal commas.
var usualDelimiters = []string{"\t", ";", ",", "|", "::", delimited.Whitespace}

// ErrEncoding is wrapped by the error for a file whose text is not in the encoding that it is read with.
var ErrEncoding = errors.New("save the file as UTF-8, or state the source's `encoding`, such as windows-1252")

// head is the first rows of a table, under one guess at its delimiter.
type head struct {
	delimiter string
	rows      []headRow
	// width is the commonest number of cells above one, or else 1. fit is the share of the text in rows so wide.
	width int
	fit   float64
}

type headRow struct {
	cells []string
	end   int // in the text
	size  int
}

func (r headRow) startsAsComment() bool { return strings.HasPrefix(r.cells[0], string(commentMark)) }

func splitHead(text []byte, delimiter string, hasComments bool) *head {
	h, splitter := &head{delimiter: delimiter}, delimited.NewSplitter(delimiter)
	for rest := text; len(rest) > 0 && len(h.rows) < headRows; {
		cells, after, err := splitter.Row(rest)
		if err == nil && !delimited.Blank(cells) {
			cells = cells[:min(len(cells), maxColumns+1)]
			h.rows = append(h.rows, headRow{delimited.Strings(cells), len(text) - len(after), len(rest) - len(after)})
		}
		rest = after
	}
	if hasComments {
		h.dropComments()
	}
	h.measure()
	return h
}

// dropComments keeps the rows that start with # but fit the table, and takes a log's #fields line as its header.
func (h *head) dropComments() {
	table := head{rows: slices.DeleteFunc(slices.Clone(h.rows), headRow.startsAsComment)}
	if len(table.rows) == 0 {
		return
	}
	table.measure()
	for i, row := range h.rows {
		if strings.EqualFold(strings.TrimSuffix(row.cells[0], ":"), "#fields") && len(row.cells) == table.width+1 {
			row.cells = row.cells[1:]
			h.rows[i] = row
			h.rows = h.rows[i:]
			break
		}
	}
	h.rows = slices.DeleteFunc(h.rows, func(r headRow) bool { return r.startsAsComment() && len(r.cells) != table.width })
}

func (h *head) measure() {
	counts, most := map[int]int{}, 0
	for _, row := range h.rows {
		width := len(row.cells)
		counts[width]++
		if width > 1 && counts[width] > most {
			h.width, most = width, counts[width]
		}
	}
	if most == 0 || 2*most < len(h.rows) && counts[1] > most {
		h.width = 1
		return
	}
	var fitting, all int
	for _, row := range h.rows {
		all += row.size
		if len(row.cells) == h.width {
			fitting += row.size
		}
	}
	h.fit = float64(fitting) / float64(all)
	if h.delimiter == delimited.Whitespace { // spaces are in all kinds of text, so they are the last resort
		h.fit /= 2
	}
}

// likelyHeader returns the first row that is as wide as the table and, unlike a title, mostly filled.
func (h *head) likelyHeader() int {
	return max(0, slices.IndexFunc(h.rows, func(row headRow) bool {
		filled := len(slices.DeleteFunc(slices.Clone(row.cells), func(cell string) bool { return cell == "" }))
		return len(row.cells) >= h.width && (2*filled > h.width || h.width == 2 && row.cells[0] == "")
	}))
}

// cellShape is what a cell looks like, for telling a header from a record.
type cellShape uint8

const (
	blankShape cellShape = iota
	wordShape
	numberShape
	timeShape
)

func shapeOf(cell string) cellShape {
	text := []byte(cell)
	_, isNumber := scalar.Unambiguous(scalar.CutAmount(text).Digits)
	_, isPlain := scalar.Number(text)
	_, isTime := scalar.Time(text, time.UTC)
	_, isDate := scalar.ProvenOrder(text)
	switch {
	case slices.Contains(missingCells, cell):
		return blankShape
	case isNumber || isPlain:
		return numberShape
	case isTime || isDate:
		return timeShape
	}
	return wordShape
}

// isRecord reports whether a row looks like those below it: it has numbers or times, and has them wherever they do.
func (h *head) isRecord(index int) bool {
	var typed, years int
	row, below := h.rows[index].cells, h.rows[index+1:]
	for column, cell := range row {
		shape := shapeOf(cell)
		differs := func(other headRow) bool {
			return column < len(other.cells) && shapeOf(other.cells[column]) > wordShape && shapeOf(other.cells[column]) != shape
		}
		if shape != blankShape && len(below) > 0 && !slices.ContainsFunc(below[:min(len(below), 5)], not(differs)) {
			return false
		}
		if shape > wordShape {
			typed++
		}
		if len(cell) == 4 && cell >= "1900" && cell <= "2100" {
			years++
		}
	}
	return typed == len(row) || typed > years // years may name columns
}

func not[T any](test func(T) bool) func(T) bool { return func(value T) bool { return !test(value) } }

func (f *file) findTextHeader(lines *lineReader, r readers) error {
	delimiters := usualDelimiters
	if r.settings.Delimiter != "" {
		delimiters = []string{r.settings.Delimiter}
	}
	f.hasComments = lines.pending[0] == commentMark
	var heads []*head
	for _, delimiter := range delimiters {
		heads = append(heads, splitHead(lines.pending, delimiter, f.hasComments))
	}
	slices.SortStableFunc(heads, func(a, b *head) int { return cmp.Compare(b.fit, a.fit) })
	h, row, err := f.chooseHeader(heads, r)
	if err != nil {
		return err
	}
	f.delimiter = h.delimiter
	if row >= 0 {
		lines.drop(h.rows[row].end)
	}
	return nil
}

// chooseHeader sets the header. It returns the head that it is in and the last row before the records, or -1.
func (f *file) chooseHeader(heads []*head, r readers) (*head, int, error) {
	best, stated := heads[0], r.settings.Columns
	if len(best.rows) == 0 {
		return nil, 0, errNoRecords
	}
	likely := best.likelyHeader()
	if len(best.rows[likely].cells) > maxColumns {
		return nil, 0, fmt.Errorf("it has over %d columns, which is the limit", maxColumns)
	}
	for _, h := range heads {
		if i := h.acceptedHeader(r); i >= 0 {
			f.header = h.rows[i].cells
			return h, i, nil
		}
	}
	f.header = best.rows[likely].cells
	switch {
	case len(stated) > 0:
		f.header = stated
		fitting := slices.IndexFunc(heads, func(h *head) bool { return h.width == len(stated) })
		return heads[max(0, fitting)], -1, r.accept(stated)
	case best.isRecord(likely) && len(r.sources) > 0:
		return nil, 0, fmt.Errorf("it has no header; list its %d `columns` in the source", len(f.header))
	case best.isRecord(likely):
		f.header, f.headless = make([]string, len(f.header)), true
		for i := range f.header {
			f.header[i] = fmt.Sprintf("column%d", i+1)
		}
		return best, best.lastTitle(likely), nil
	case slices.ContainsFunc(f.header, not(utf8.ValidString)):
		return nil, 0, fmt.Errorf("its header is not UTF-8; %w", ErrEncoding)
	}
	return best, likely, r.accept(f.header)
}

// acceptedHeader returns the first row that has the columns that the sources need, or -1.
func (h *head) acceptedHeader(r readers) int {
	if len(r.sources) == 0 {
		return -1
	}
	likely := h.likelyHeader()
	for i, row := range h.rows {
		if (len(r.settings.Columns) == 0 || i == likely) && r.accept(row.cells) == nil {
			return i
		}
	}
	return -1
}

// lastTitle returns the last row before a record that is not a sparse record itself, or -1.
func (h *head) lastTitle(record int) int {
	for record > 0 && len(h.rows[record-1].cells) == h.width && h.isRecord(record-1) {
		record--
	}
	return record - 1
}
