package files

import (
	"bytes"
	"errors"
	"io"
	"regexp"

	"shoal/internal/delimited"
	"shoal/stages/decode"
)

var (
	// A later line will do, in case the first is bad. A cell of JSON in a table has its quotes doubled.
	jsonLines  = regexp.MustCompile(`^\s*\{[ \t]*["}]|\n\{"[^"]`)
	jsonSpread = regexp.MustCompile(`^\s*(\{[ \t\r]*\n|\[\s*[{\]])`)
)

func (f *file) startText(text io.Reader, r readers) error {
	lines := &lineReader{text: text, line: 1}
	if err := lines.fill(); err != nil {
		return err
	}
	if bytes.IndexByte(lines.pending, '\n') < 0 && bytes.IndexByte(lines.pending, '\r') >= 0 {
		lines.text = returnsAsBreaks{text}
		replaceReturns(lines.pending)
	}
	f.next = lines.next
	firstLine, _ := delimited.CutLine(bytes.TrimSpace(lines.pending))
	switch start := lines.pending[:min(len(lines.pending), 1024)]; {
	case len(firstLine) == 0 && lines.ended:
		return errNoRecords
	case bytes.Count(start, []byte{0}) > len(start)/8:
		return errors.New("it is not text; if it is UTF-16 with no byte-order mark, state `encoding: utf-16le`")
	case jsonSpread.Match(start):
		inArray := false
		f.next = func(c *chunk) error { return lines.nextValues(c, &inArray) }
	case len(firstLine) > decode.MaxRecordBytes:
		return lines.tooLong()
	case !jsonLines.Match(start):
		if err := f.findTextHeader(lines, r); err != nil {
			return err
		}
		lines.splitter = delimited.NewSplitter(f.delimiter)
	}
	return f.readFirst()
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
