package files

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"shoal/internal/spec"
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

func (f *file) startWorkbook(whole *io.SectionReader, r readers) error {
	book, err := excelize.OpenReader(whole, excelize.Options{UnzipSizeLimit: maxWorkbookBytes})
	if err != nil {
		return fmt.Errorf("not a readable workbook of up to %d MiB unzipped: %w", maxWorkbookBytes>>20, err)
	}
	f.closers = append(f.closers, book.Close)
	if err := showMeanings(book); err != nil {
		return err
	}
	f.isTyped = true
	names := book.GetSheetList()
	if stated := r.settings.Sheet; stated != "" {
		if !slices.Contains(names, stated) {
			return fmt.Errorf("it has no sheet %q%s", stated, spec.Hint(stated, names))
		}
		names = []string{stated}
	}
	var chosen string
	var firstErr error
	for _, name := range names {
		trial := &file{}
		err := trial.startSheet(book, name, r)
		f.closers = append(f.closers, trial.closers...)
		switch {
		case err != nil:
			firstErr = cmp.Or(firstErr, fmt.Errorf("sheet %q: %w", name, err))
		case chosen != "":
			return fmt.Errorf("sheets %q and %q both hold records; "+
				"choose one with the source's `sheet`, or save it as a file of its own", chosen, name)
		default:
			chosen = name
			f.header, f.headless = trial.header, trial.headless
			f.ahead, f.next = trial.ahead, trial.next
		}
	}
	if chosen == "" {
		return cmp.Or(firstErr, errNoRecords)
	}
	return nil
}

func (f *file) startSheet(book *excelize.File, name string, r readers) (err error) {
	const epoch1900, epoch1904 = -25569, -24107
	s := &sheet{epoch: epoch1900}
	if properties, err := book.GetWorkbookProps(); err == nil && properties.Date1904 != nil && *properties.Date1904 {
		s.epoch = epoch1904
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
		s.ahead, h.rows = append(s.ahead, row), append(h.rows, headRow{cells: row.cells, size: 1})
	}
	h.measure()
	_, row, err := f.chooseHeader([]*head{&h}, r)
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
			cells[i] = strings.TrimSpace(cellText(cells[i], shown[i], s.epoch))
		}
		if slices.ContainsFunc(cells, func(cell string) bool { return cell != "" }) {
			return sheetRow{s.line, cells}, nil
		}
	}
	return sheetRow{}, s.stored.Error()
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
