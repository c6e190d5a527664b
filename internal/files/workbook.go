package files

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"shoal/internal/spec"
	"shoal/stages/scalar"
)

const maxWorkbookBytes = 1 << 30 // unzipped

// sheet reads a worksheet twice over, as only a cell's shown text tells a date from a number.
type sheet struct {
	stored, shown *excelize.Rows
	line          int
	epoch         int64 // day 0, in days since 1970
	ahead         []sheetRow
}

type sheetRow struct {
	line  int
	cells []string
}

func (f *file) startWorkbook(whole *io.SectionReader, w wishes) error {
	book, err := excelize.OpenReader(whole, excelize.Options{UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		return fmt.Errorf("not a readable workbook of up to %d MiB unzipped: %w", maxWorkbookBytes>>20, err)
	}
	f.closers = append(f.closers, book.Close)
	names := book.GetSheetList()
	if stated := w.settings().Sheet; stated != "" {
		if !slices.Contains(names, stated) {
			return fmt.Errorf("it has no sheet %q%s", stated, spec.Hint(stated, names))
		}
		names = []string{stated}
	}
	var chosen string
	var firstErr error
	for _, name := range names {
		trial := &file{}
		err := trial.startSheet(book, name, w)
		f.closers = append(f.closers, trial.closers...)
		switch {
		case err != nil:
			firstErr = cmp.Or(firstErr, fmt.Errorf("sheet %q: %w", name, err))
		case chosen != "":
			return fmt.Errorf("sheets %q and %q both hold records; choose one with the source's `sheet`, or save it as a file of its own", chosen, name)
		default:
			chosen, f.header, f.headless, f.first, f.next = name, trial.header, trial.headless, trial.first, trial.next
		}
	}
	if chosen == "" {
		return cmp.Or(firstErr, errNoRecords)
	}
	return nil
}

func (f *file) startSheet(book *excelize.File, name string, w wishes) (err error) {
	s := &sheet{epoch: -25569}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil && *properties.Date1904 {
		s.epoch = -24107
	}
	for _, rows := range []**excelize.Rows{&s.stored, &s.shown} {
		if *rows, err = book.Rows(name); err != nil {
			return err
		}
		f.closers = append(f.closers, (*rows).Close)
	}
	var h head
	for len(h.rows) < headRows {
		row, err := s.read()
		if err != nil {
			return err
		} else if row.cells == nil {
			break
		}
		s.ahead, h.rows = append(s.ahead, row), append(h.rows, row.cells)
	}
	_, row, err := f.chooseHeader([]head{h}, w)
	if err != nil {
		return err
	}
	s.ahead = s.ahead[row+1:]
	f.next = func(c *chunk) error { return s.fill(c, len(f.header)) }
	return f.readFirst()
}

// read returns the next row that is not blank, which has no cells after the last.
func (s *sheet) read() (sheetRow, error) {
	for s.stored.Next() && s.shown.Next() {
		s.line++
		cells, err := s.stored.Columns(excelize.Options{RawCellValue: true})
		shown, shownErr := s.shown.Columns()
		if err := cmp.Or(err, shownErr); err != nil {
			return sheetRow{}, err
		}
		for i := range min(len(cells), len(shown)) {
			cells[i] = strings.TrimSpace(s.meaning(cells[i], shown[i]))
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return sheetRow{s.line, cells}, nil
		}
	}
	return sheetRow{}, s.stored.Error()
}

var shownDate = regexp.MustCompile(`^\d{1,4}[-/]\d{1,2}\b|^\d+\.\d+\.\d{2}(\d\d)?\b|(?i)\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b|\d年`)

// meaning keeps a number's full precision, but takes a date and an id's leading zeros from how it is shown.
func (s *sheet) meaning(stored, shown string) string {
	if stored == shown {
		return stored
	}
	switch days, ok := scalar.Number([]byte(stored)); {
	case ok && math.Abs(days) < 3e6 && shownDate.MatchString(shown):
		return string(scalar.AppendWall(nil, s.epoch*scalar.Day+int64(math.Round(days*86_400_000))*1000))
	case strings.TrimLeft(shown, "0") == stored, shown == "TRUE", shown == "FALSE":
		return shown
	}
	return stored
}

func (s *sheet) fill(c *chunk, width int) error {
	for !c.full() {
		var row sheetRow
		var err error
		if len(s.ahead) > 0 {
			row, s.ahead = s.ahead[0], s.ahead[1:]
		} else if row, err = s.read(); err != nil {
			return err
		} else if row.cells == nil {
			break
		}
		for i := range width { // cells beyond the header are notes in the margin
			if i < len(row.cells) {
				c.data = append(c.data, row.cells[i]...)
			}
			c.endCell()
		}
		c.endRow(row.line, width)
	}
	if len(c.rows) == 0 {
		return io.EOF
	}
	return nil
}
