// Package files reads the files that users have: delimited text, JSON, Parquet and xlsx, compressed or not.
// A file's first bytes decide its kind, never its name. Each kind is cut into chunks of rows or of JSON records,
// which the cores share, and which package decode then reads as it would a topic's.
package files

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/decode"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

var errNoRecords = errors.New("it holds no records")

// file is an open file of records, or a zip of such files.
type file struct {
	name string
	// header is nil for JSON, whose records have values in place of cells.
	header   []string
	headless bool // the header was made up
	// delimiter is set for delimited text only.
	delimiter   string
	hasComments bool
	// isTyped says that the file declares its numbers, so they are spelled plainly whatever its writer's habits.
	isTyped bool

	ahead []*chunk           // read, to be looked at before any record is used
	next  func(*chunk) error // io.EOF after the last
	// members are set, in place of all the above, for a zip.
	members []*zip.File
	layers  int // of compression around it

	closers []func() error
	meter   *meter
	growth  *growth
}

// eachFile visits the file at a path or, if it is a zip, each file in it that has records.
func eachFile(path string, r readers, progress bool, visit func(*file) error) error {
	f := &file{name: path}
	defer f.close()
	handle := os.Stdin
	if path == Stdin {
		f.name = "standard input"
	} else {
		var err error
		if handle, err = os.Open(path); err != nil {
			return err
		}
		f.closers = append(f.closers, handle.Close)
	}
	if err := f.start(handle, r, progress); err != nil {
		return f.named(err)
	}
	return f.visit(r, visit)
}

func (f *file) named(err error) error { return fmt.Errorf("%s: %w", f.name, err) }

func (f *file) start(handle *os.File, r readers, progress bool) error {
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
	f.growth = &growth{compressed: f.meter.count.Load}
	f.closers = append(f.closers, f.meter.close)
	return f.unpack(f.meter, whole, r)
}

func (f *file) visit(r readers, visit func(*file) error) error {
	if f.members == nil {
		return visit(f)
	}
	visited := false
	for _, member := range f.members {
		switch err := f.visitMember(member, r, visit); {
		case err == nil:
			visited = true
		case !errors.Is(err, errNoRecords): // an hourly export has its quiet hours
			return err
		}
	}
	if !visited {
		return f.named(errNoRecords)
	}
	return nil
}

func (f *file) visitMember(member *zip.File, r readers, visit func(*file) error) error {
	inner := &file{name: f.name, layers: f.layers + 1, meter: f.meter, growth: f.growth}
	if len(f.members) > 1 {
		inner.name += "/" + member.Name
	}
	defer inner.close()
	stream, err := member.Open()
	if err != nil {
		return inner.named(err)
	}
	inner.closers = append(inner.closers, stream.Close)
	f.meter.restart(stream, int64(member.UncompressedSize64))
	if err := inner.unpack(f.meter, nil, r); err != nil {
		return inner.named(err)
	}
	return inner.visit(r, visit)
}

func (f *file) close() {
	for _, closer := range slices.Backward(f.closers) {
		_ = closer() // nothing was written
	}
}

// readers are the sources that a file feeds, of which there may be none.
type readers struct {
	sources []*decode.Source
	// settings gives the file's delimiter, columns, encoding and sheet.
	settings *spec.Source
}

// accept reports why a row cannot be the header.
func (r readers) accept(header []string) error {
	for _, source := range r.sources {
		if _, err := source.Columns(header); err != nil {
			return err
		}
	}
	return nil
}
