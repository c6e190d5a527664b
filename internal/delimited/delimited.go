// Package delimited splits CSV and its relatives into cells. Unlike encoding/csv it takes a
// delimiter of any length, and works on a slice of bytes without allocating, so a file can be shared among cores.
package delimited

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"
)

// Whitespace is the delimiter that stands for any run of spaces and tabs.
const Whitespace = "whitespace"

// A quoted cell runs to the end of the text, or to a quote on a later line that cannot be its own.
var (
	ErrOpenQuote  = errors.New("a quoted cell is never closed")
	ErrStrayQuote = errors.New("a quoted cell is not closed; a quote inside one must be doubled")
)

// Splitter splits rows. It is for one goroutine.
type Splitter struct {
	delimiter []byte // nil for Whitespace
	quoting   bool
	cells     [][]byte
	unquoted  []byte
	breaks    int
}

// NewSplitter returns a Splitter. Cells may be quoted as in RFC 4180, unless the delimiter is
// longer than one character: such a delimiter is chosen so that nothing needs quoting.
func NewSplitter(delimiter string) *Splitter {
	if delimiter == Whitespace {
		return &Splitter{quoting: true}
	}
	return &Splitter{delimiter: []byte(delimiter), quoting: len([]rune(delimiter)) == 1}
}

// Row splits the first row of text and returns the text after it. The cells are valid until the next call.
// After an error, rest starts at the next line.
func (s *Splitter) Row(text []byte) (cells [][]byte, rest []byte, err error) {
	line, rest := CutLine(text)
	s.breaks = 0
	if len(s.delimiter) != 1 || bytes.IndexByte(line, '"') >= 0 {
		return s.anyRow(text)
	}
	cells, start, delimiter := s.cells[:0], 0, s.delimiter[0]
	// Eight bytes at a time: the high bit of each byte that equals the delimiter is set (Warren, Hacker's Delight, 6-1).
	// The last word may reach past the line, into the rest of the text.
	const lows = 0x7f7f7f7f7f7f7f7f
	i := 0
	for pattern := 0x0101010101010101 * uint64(delimiter); i < len(line) && i+8 <= len(text); i += 8 {
		word := binary.LittleEndian.Uint64(text[i:]) ^ pattern
		for hits := ^(word&lows + lows | word | lows); hits != 0; hits &= hits - 1 {
			end := i + bits.TrailingZeros64(hits)/8
			if end >= len(line) {
				break
			}
			cells, start = append(cells, line[start:end]), end+1
		}
	}
	for ; i < len(line); i++ {
		if line[i] == delimiter {
			cells, start = append(cells, line[start:i]), i+1
		}
	}
	s.cells = append(cells, line[start:])
	return s.cells, rest, nil
}

// Breaks returns the number of line breaks inside the quoted cells of the last row.
func (s *Splitter) Breaks() int { return s.breaks }

// CutLine returns the first line of text, without its LF or CRLF, and the text after it.
func CutLine(text []byte) (line, rest []byte) {
	line = text
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		line, rest = text[:end], text[end+1:]
	}
	if n := len(line); n > 0 && line[n-1] == '\r' {
		line = line[:n-1]
	}
	return line, rest
}

func (s *Splitter) anyRow(text []byte) (cells [][]byte, rest []byte, err error) {
	s.cells, s.unquoted = s.cells[:0], s.unquoted[:0]
	line, rest := CutLine(text)
	for more := true; more; {
		var cell []byte
		if start := s.skipPadding(line); s.delimiter == nil || s.opensQuote(start) {
			line = start
		}
		if !s.opensQuote(line) {
			cell, line, more = s.cut(line)
			s.cells = append(s.cells, cell)
			continue
		}
		// A quoted cell may run past its line. line and text share their end of capacity, which locates one in the other.
		cell, after, closed := s.unquote(text[cap(text)-cap(line)+1:])
		afterLine, afterRest := CutLine(after)
		tail, next, hasNext := s.cut(afterLine)
		switch spansLines := len(after) < len(rest); {
		case closed && len(bytes.TrimSpace(tail)) == 0:
			line, more, rest = next, hasNext, afterRest
			s.breaks += bytes.Count(cell, []byte("\n"))
		case closed && !spansLines: // "Heat" (1995): the quotes are part of the text
			cell, line, more = s.cut(line)
		case closed:
			return nil, rest, ErrStrayQuote
		default:
			return nil, rest, ErrOpenQuote
		}
		s.cells = append(s.cells, cell)
	}
	return s.cells, rest, nil
}

func (s *Splitter) opensQuote(text []byte) bool { return s.quoting && len(text) > 0 && text[0] == '"' }

func (s *Splitter) skipPadding(text []byte) []byte {
	switch {
	case s.delimiter == nil:
		return bytes.TrimLeft(text, " \t")
	case s.delimiter[0] == ' ':
		return text
	}
	for len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	return text
}

func (s *Splitter) cut(line []byte) (cell, rest []byte, more bool) {
	if s.delimiter != nil {
		return bytes.Cut(line, s.delimiter)
	}
	for i, c := range line {
		if c == ' ' || c == '\t' {
			rest = s.skipPadding(line[i:])
			return line[:i], rest, len(rest) > 0
		}
	}
	return line, nil, false
}

// unquote reads a quoted cell, starting just after its opening quote.
func (s *Splitter) unquote(text []byte) (cell, after []byte, closed bool) {
	start := len(s.unquoted)
	for {
		end := bytes.IndexByte(text, '"')
		switch {
		case end < 0:
			return nil, nil, false
		case end+1 < len(text) && text[end+1] == '"':
			s.unquoted = append(s.unquoted, text[:end+1]...)
			text = text[end+2:]
		case len(s.unquoted) == start:
			return text[:end], text[end+1:], true
		default:
			s.unquoted = append(s.unquoted, text[:end]...)
			return s.unquoted[start:], text[end+1:], true
		}
	}
}

// Blank reports whether no cell holds anything but spaces.
func Blank(cells [][]byte) bool {
	for _, cell := range cells {
		if len(cell) > 0 && (cell[0]-'!' <= '~'-'!' || len(bytes.TrimSpace(cell)) > 0) {
			return false
		}
	}
	return true
}

// Strings copies cells, without the spaces around them.
func Strings(cells [][]byte) []string {
	out := make([]string, len(cells))
	for i, cell := range cells {
		out[i] = string(bytes.TrimSpace(cell))
	}
	return out
}
