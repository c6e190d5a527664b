// Package files reads the files that users have: delimited text, JSON, Parquet and xlsx, compressed or not.
// A file's first bytes decide its kind, never its name.
package files

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Limits on decompression.
const (
	maxExpansion  = 500      // times the compressed size,
	freeExpansion = 32 << 20 // once this many bytes have come out
	maxZstdWindow = 128 << 20
	maxBuffered   = 128 << 20 // of a Parquet, xlsx or zip file that cannot be read in place
)

var errExpansion = fmt.Errorf("it expands to over %d times its size, which is the limit; if that is expected, decompress it first", maxExpansion)

func expandsTooFar(compressed, expanded int64) bool {
	return expanded > freeExpansion && expanded/maxExpansion > compressed
}

// file is an open file of records.
type file struct {
	name string
	// header is nil for JSON, whose records have values in place of cells.
	header []string
	// decimal is the mark of the numbers in its cells, or 0 if only plain numbers are safe to read.
	decimal byte
	// delimiter is set for delimited text only.
	delimiter string
	headless  bool // the header was made up

	first   *chunk
	next    func(*chunk) error // io.EOF after the last
	closers []func() error
	meter   *meter
}

// open opens a file for some sources, all on one topic, or for none.
func open(name string, sources []*decode.Source, progress bool) (*file, error) {
	f := &file{name: name}
	handle := os.Stdin
	if name == Stdin {
		f.name = "standard input"
	} else {
		var err error
		if handle, err = os.Open(name); err != nil {
			return nil, err
		}
		f.closers = append(f.closers, handle.Close)
	}
	if err := f.start(handle, wishes{sources}, progress); err != nil {
		f.close()
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	return f, nil
}

func (f *file) start(handle *os.File, w wishes, progress bool) error {
	info, err := handle.Stat()
	if err != nil {
		return err
	}
	if info.IsDir() {
		return errors.New("it is a directory; name the files in it")
	}
	var whole *io.SectionReader
	size := int64(-1)
	if info.Mode().IsRegular() {
		whole, size = io.NewSectionReader(handle, 0, info.Size()), info.Size()
	}
	f.meter = newMeter(handle, f.name, size, progress)
	f.closers = append(f.closers, f.meter.close)
	return f.unpack(f.meter, whole, w, 0)
}

func (f *file) close() {
	for _, closer := range slices.Backward(f.closers) {
		_ = closer() // nothing was written
	}
}

// unpack peels off compression. whole is the same bytes as stream if they can be read in place, or else nil.
func (f *file) unpack(stream io.Reader, whole *io.SectionReader, w wishes, layers int) error {
	buffered := bufio.NewReader(stream)
	magic, err := buffered.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case layers > 2:
		return errors.New("it is compressed more than twice; decompress it first")
	case starts("\x1f\x8b"):
		inner, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("damaged gzip: %w", err)
		}
		return f.unpack(&expansion{Reader: inner, compressed: f.meter.count.Load}, nil, w, layers+1)
	case starts("\x28\xb5\x2f\xfd"):
		inner, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return err
		}
		f.closers = append(f.closers, inner.IOReadCloser().Close)
		return f.unpack(&expansion{Reader: inner, compressed: f.meter.count.Load}, nil, w, layers+1)
	case starts("PAR1\x15"), starts("PK\x03\x04"):
		isParquet := starts("PAR1")
		if whole, err = inPlace(buffered, whole); err != nil {
			return err
		} else if isParquet {
			return f.startParquet(whole, w)
		}
		return f.unzip(whole, w, layers)
	case starts("\xd0\xcf\x11\xe0"):
		return errors.New("it is an old or encrypted Excel workbook; save it as plain xlsx or as CSV")
	case starts("Obj\x01"), starts("BZh9"), starts("\xfd7zXZ"):
		return errors.New("it is an Avro container, bzip2 or xz file, which cannot be read; convert it to CSV, JSON Lines or Parquet, compressed with gzip or zstd")
	}
	if starts("\ufeff") { // read as it is, since decoding would hide invalid bytes
		_, _ = buffered.Discard(len("\ufeff")) // they are in the buffer
		return f.startText(buffered, w)
	}
	text, err := asUTF8(buffered, starts("\xff\xfe") || starts("\xfe\xff"), w.settings().Encoding)
	if err != nil {
		return err
	}
	return f.startText(text, w)
}

func inPlace(stream io.Reader, whole *io.SectionReader) (*io.SectionReader, error) {
	if whole != nil {
		return whole, nil
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxBuffered+1))
	if len(data) > maxBuffered {
		err = fmt.Errorf("a Parquet, xlsx or zip file that is piped or compressed may have at most %d MiB; give it as a plain file", maxBuffered>>20)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func (f *file) unzip(whole *io.SectionReader, w wishes, layers int) error {
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return fmt.Errorf("damaged or cut off: %w", err)
	}
	var members []*zip.File
	var size int64
	for _, member := range archive.File {
		if size += int64(min(member.UncompressedSize64, 1<<48)); expandsTooFar(whole.Size(), size) {
			return errExpansion
		}
		if !member.FileInfo().IsDir() && !strings.HasPrefix(path.Base(member.Name), ".") {
			members = append(members, member)
		}
	}
	if slices.ContainsFunc(members, func(member *zip.File) bool { return member.Name == "[Content_Types].xml" }) {
		return f.startWorkbook(whole, w)
	}
	if len(members) != 1 {
		return fmt.Errorf("the zip holds %d files, not one; unpack it and name those that you want", len(members))
	}
	inner, err := members[0].Open()
	if err != nil {
		return err
	}
	f.closers = append(f.closers, inner.Close)
	f.meter.restart(inner, size)
	return f.unpack(f.meter, nil, w, layers+1)
}

// asUTF8 decodes text that has a byte-order mark or a stated encoding.
func asUTF8(text io.Reader, marked bool, name string) (io.Reader, error) {
	if name == "" && !marked {
		return text, nil
	}
	stated := encoding.Nop
	if name != "" {
		var err error
		if stated, err = htmlindex.Get(name); err != nil {
			return nil, fmt.Errorf("the source's encoding %q is unknown; give a name such as windows-1252 or utf-16le", name)
		}
	}
	return transform.NewReader(text, unicode.BOMOverride(stated.NewDecoder())), nil
}

// expansion stops a decompression bomb.
type expansion struct {
	io.Reader
	compressed func() int64
	expanded   int64
}

func (e *expansion) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	switch e.expanded += int64(n); {
	case expandsTooFar(e.compressed(), e.expanded) || errors.Is(err, errExpansion):
		return n, errExpansion
	case err != nil && !errors.Is(err, io.EOF):
		return n, fmt.Errorf("it is damaged or cut off: %s", err.Error()) // not wrapped: an unexpected EOF is no end
	}
	return n, err
}

// wishes are what the sources that a file feeds say about it. There may be no sources.
type wishes struct{ sources []*decode.Source }

// settings returns the first source, whose delimiter, columns, encoding and sheet apply.
func (w wishes) settings() *spec.Source {
	if len(w.sources) == 0 {
		return &spec.Source{}
	}
	return w.sources[0].Spec()
}

// accept reports why a row cannot be the header.
func (w wishes) accept(header []string) error {
	for _, source := range w.sources {
		if _, err := source.Columns(header); err != nil {
			return err
		}
	}
	return nil
}

// eachField visits the fields that read a column of an accepted header.
func (w wishes) eachField(header []string, visit func(f *spec.Field, column int)) {
	for _, source := range w.sources {
		columns, _ := source.Columns(header)
		for i, column := range columns {
			if column >= 0 {
				visit(source.Spec().Fields[i], column)
			}
		}
	}
}
