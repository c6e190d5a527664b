package files

import (
	"errors"
	"io"

	"shoal/internal/delimited"
	"shoal/internal/scalar"
	"shoal/stages/decode"
)

// chunkBytes leaves room for the longest record after the carried end of the chunk before.
const chunkBytes = decode.MaxRecordBytes + 64<<10

// chunkLines bounds, roughly, what the rejects of a chunk of tiny lines can cost.
const chunkLines = 1 << 16

// chunk is a run of whole records, which any core can decode.
type chunk struct {
	data []byte
	// line is that of the first byte, when data is lines of text that are still to be split.
	line int
	// rows and cuts are set instead when the reader had to split them. Each cut is the end of a cell in data.
	rows []cutRow
	cuts []int

	cells    [][]byte
	splitter *delimited.Splitter
}

type cutRow struct{ line, cells int }

func (c *chunk) reset() {
	c.data, c.rows, c.cuts = c.data[:0], c.rows[:0], c.cuts[:0]
	c.line = 0
}

func (c *chunk) full() bool { return len(c.data)+8*len(c.cuts) >= chunkBytes/2 }

// endCell ends the cell whose text was last appended to data.
func (c *chunk) endCell() { c.cuts = append(c.cuts, len(c.data)) }

func (c *chunk) endRow(line, cells int) { c.rows = append(c.rows, cutRow{line, cells}) }

// read fills c with the next records. It returns io.EOF when there are no more.
func (f *file) read(c *chunk) error {
	if len(f.ahead) > 0 {
		*c = *f.ahead[0]
		f.ahead[0] = nil
		f.ahead = f.ahead[1:]
		return nil
	}
	c.reset()
	err := f.next(c)
	if err != nil && !errors.Is(err, io.EOF) {
		return f.named(err)
	}
	return err
}

// readAhead returns one more chunk, which read will still give in its turn.
func (f *file) readAhead() (*chunk, error) {
	c := &chunk{}
	if err := f.next(c); err != nil {
		return nil, err
	}
	f.ahead = append(f.ahead, c)
	return c, nil
}

func (f *file) readFirst() error {
	_, err := f.readAhead()
	if errors.Is(err, io.EOF) {
		return errNoRecords
	}
	return err
}

// visitor is given a record's cells, or why it cannot be split into them. A JSON record is one cell.
type visitor func(line int, cells [][]byte, err error)

// each visits the records of a chunk, and passes over blank ones.
func (f *file) each(c *chunk, visit visitor) {
	switch {
	case c.line == 0:
		c.eachCutRow(visit)
	case f.header == nil:
		c.eachLine(visit)
	default:
		f.eachRow(c, visit)
	}
}

func (c *chunk) eachCutRow(visit visitor) {
	start, cuts := 0, c.cuts
	for _, row := range c.rows {
		c.cells = c.cells[:0]
		for _, end := range cuts[:row.cells] {
			c.cells = append(c.cells, c.data[start:end])
			start = end
		}
		cuts = cuts[row.cells:]
		if !delimited.Blank(c.cells) {
			visit(row.line, c.cells, nil)
		}
	}
}

func (c *chunk) eachLine(visit visitor) {
	for text, line := c.data, c.line; len(text) > 0; line++ {
		var value []byte
		value, text = delimited.CutLine(text)
		if len(scalar.Trim(value)) > 0 {
			c.cells = append(c.cells[:0], value)
			visit(line, c.cells, nil)
		}
	}
}

func (f *file) eachRow(c *chunk, visit visitor) {
	if c.splitter == nil {
		c.splitter = delimited.NewSplitter(f.delimiter)
	}
	for text, line := c.data, c.line; len(text) > 0; line++ {
		if text[0] == '\n' {
			text = text[1:]
			continue
		}
		cells, rest, err := c.splitter.Row(text)
		switch {
		case f.hasComments && text[0] == commentMark && len(cells) != len(f.header): // #1001 may start a record
			_, text = delimited.CutLine(text)
			continue
		case err != nil:
			visit(line, nil, &decode.Reject{Cause: decode.Malformed, Detail: err.Error()})
		case !delimited.Blank(cells):
			visit(line, cells, nil)
		}
		line += c.splitter.Breaks()
		text = rest
	}
}
