package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"shoal/stages/decode"
	"shoal/stages/delimited"
	"shoal/stages/scalar"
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

func (c *chunk) reset() { c.data, c.rows, c.cuts, c.line = c.data[:0], c.rows[:0], c.cuts[:0], 0 }

func (c *chunk) full() bool { return len(c.data)+8*len(c.cuts) >= chunkBytes/2 }

// endCell ends the cell whose text was last appended to data.
func (c *chunk) endCell() { c.cuts = append(c.cuts, len(c.data)) }

func (c *chunk) endRow(line, cells int) { c.rows = append(c.rows, cutRow{line, cells}) }

// read fills c with the next records. It returns io.EOF when there are no more.
func (f *file) read(c *chunk) error {
	if f.first != nil {
		*c, f.first = *f.first, nil
		return nil
	}
	c.reset()
	err := f.next(c)
	if err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: %w", f.name, err)
	}
	return err
}

// each visits the records of a chunk, and passes over blank ones. A JSON record is one cell. A record that cannot be split has an error.
func (f *file) each(c *chunk, visit func(line int, cells [][]byte, err error)) {
	start, cuts := 0, c.cuts
	for _, row := range c.rows {
		c.cells = c.cells[:0]
		for _, end := range cuts[:row.cells] {
			c.cells, start = append(c.cells, c.data[start:end]), end
		}
		if cuts = cuts[row.cells:]; !delimited.Blank(c.cells) {
			visit(row.line, c.cells, nil)
		}
	}
	if c.line == 0 {
		return
	}
	if c.splitter == nil && f.delimiter != "" {
		c.splitter = delimited.NewSplitter(f.delimiter)
	}
	for text, line := c.data, c.line; len(text) > 0; line++ {
		if text[0] == '\n' {
			text = text[1:]
			continue
		}
		if f.header == nil {
			var value []byte
			if value, text = delimited.CutLine(text); len(scalar.Trim(value)) > 0 {
				c.cells = append(c.cells[:0], value)
				visit(line, c.cells, nil)
			}
			continue
		}
		cells, rest, err := c.splitter.Row(text)
		if err != nil {
			visit(line, nil, &decode.Reject{Cause: decode.Malformed, Detail: err.Error()})
		} else if !delimited.Blank(cells) {
			visit(line, cells, nil)
		}
		line, text = line+c.splitter.Breaks(), rest
	}
}

// lineReader cuts text into chunks at the ends of records.
type lineReader struct {
	text     io.Reader
	pending  []byte // read, but in no chunk yet
	line     int    // of the first pending byte
	ended    bool
	splitter *delimited.Splitter // nil if records never span lines
}

// fill reads until a whole chunk is pending or the text ends.
func (r *lineReader) fill() error {
	r.pending = slices.Grow(r.pending, chunkBytes-len(r.pending))
	for !r.ended && len(r.pending) < chunkBytes {
		n, err := r.text.Read(r.pending[len(r.pending):chunkBytes])
		if r.pending, r.ended = r.pending[:len(r.pending)+n], err != nil; err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// drop discards the first n pending bytes.
func (r *lineReader) drop(n int) {
	r.line += bytes.Count(r.pending[:n], []byte("\n"))
	r.pending = r.pending[:copy(r.pending, r.pending[n:])]
}

func (r *lineReader) tooLong() error {
	return fmt.Errorf("line %d starts a record that is over the limit of %d MiB", r.line, decode.MaxRecordBytes>>20)
}

func (r *lineReader) next(c *chunk) error {
	if err := r.fill(); err != nil {
		return err
	}
	end := len(r.pending)
	if end == 0 {
		return io.EOF
	}
	if first, _ := delimited.CutLine(r.pending); len(first) > decode.MaxRecordBytes {
		return r.tooLong()
	}
	if !r.ended {
		end = bytes.LastIndexByte(r.pending, '\n') + 1
	}
	enough := end
	if lines := bytes.Count(r.pending[:end], []byte("\n")); lines > chunkLines {
		enough = int(int64(end) * chunkLines / int64(lines))
	}
	if end = r.wholeRecords(r.pending[:end], enough); end == 0 {
		return r.tooLong()
	}
	c.data, c.line, r.pending = r.pending[:end], r.line, append(c.data[:0], r.pending[end:]...)
	r.line += bytes.Count(c.data, []byte("\n"))
	return nil
}

// wholeRecords returns the length of the records that start within the first enough
// bytes of lines, less a last one whose quoted cell may close in what is still unread.
func (r *lineReader) wholeRecords(lines []byte, enough int) int {
	if r.splitter == nil || bytes.IndexByte(lines, '"') < 0 {
		_, rest := delimited.CutLine(lines[max(enough-1, 0):])
		return len(lines) - len(rest)
	}
	rest := lines
	for len(lines)-len(rest) < enough {
		line, after := delimited.CutLine(rest)
		if bytes.Count(line, []byte(`"`))%2 == 1 {
			var err error
			if _, after, err = r.splitter.Row(rest); errors.Is(err, delimited.ErrOpenQuote) && !r.ended && len(rest) < len(lines) {
				break
			}
		}
		rest = after
	}
	return len(lines) - len(rest)
}

// nextValues cuts a JSON array, or objects that are spread over lines, into records.
func (r *lineReader) nextValues(c *chunk, inArray *bool) error {
	if err := r.fill(); err != nil {
		return err
	}
	rest, line := r.pending, r.line
	for len(c.rows) < chunkLines {
		trimmed := bytes.TrimLeft(rest, " \t\r\n,")
		line, rest = line+bytes.Count(rest[:len(rest)-len(trimmed)], []byte("\n")), trimmed
		if len(rest) > 0 && (rest[0] == '[' && !*inArray || rest[0] == ']' && *inArray) {
			rest, *inArray = rest[1:], !*inArray
			continue
		}
		length, ok := decode.ValueEnd(rest)
		if !ok || length == len(rest) && !r.ended {
			break
		}
		c.data = append(c.data, rest[:length]...)
		c.endCell()
		c.endRow(line, 1)
		line, rest = line+bytes.Count(rest[:length], []byte("\n")), rest[length:]
	}
	switch consumed := len(r.pending) - len(rest); {
	case consumed > 0:
		r.drop(consumed)
		return nil
	case len(rest) > 0:
		return fmt.Errorf("line %d starts a record that is not valid JSON, or is over the limits of %d MiB and %d levels", line, decode.MaxRecordBytes>>20, decode.MaxDepth)
	case *inArray:
		return errors.New("the JSON array is cut off: it has no closing bracket")
	}
	return io.EOF
}
