package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"shoal/internal/delimited"
	"shoal/stages/decode"
)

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
		r.pending = r.pending[:len(r.pending)+n]
		r.ended = err != nil
		if err != nil && !errors.Is(err, io.EOF) {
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
	end = r.wholeRecords(r.pending[:end], enough)
	if end == 0 {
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
			_, after, err = r.splitter.Row(rest)
			if errors.Is(err, delimited.ErrOpenQuote) && !r.ended && len(rest) < len(lines) {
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
		return fmt.Errorf("line %d starts a record that is not valid JSON, or is over the limits of %d MiB and %d levels",
			line, decode.MaxRecordBytes>>20, decode.MaxDepth)
	case *inArray:
		return errors.New("the JSON array is cut off: it has no closing bracket")
	}
	return io.EOF
}
