package files

import (
	"archive/zip"
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Limits on decompression.
const (
	maxExpansion  = 500      // times the compressed size,
	freeExpansion = 32 << 20 // once this many bytes have come out
	maxZstdWindow = 128 << 20
	maxBuffered   = 128 << 20 // of a Parquet, xlsx or zip file that cannot be read in place
)

var errExpansion = fmt.Errorf(
	"it expands to over %d times its size, which is the limit; if that is expected, decompress it first", maxExpansion)

func expandsTooFar(compressed, expanded int64) bool {
	return expanded > freeExpansion && expanded/maxExpansion > compressed
}

// unpack peels off compression. whole is the same bytes as stream if they can be read in place, or else nil.
func (f *file) unpack(stream io.Reader, whole *io.SectionReader, r readers) error {
	buffered := bufio.NewReader(stream)
	magic, err := buffered.Peek(8)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case f.layers > 2:
		return errors.New("it is compressed more than twice; decompress it first")
	case starts("\x1f\x8b"):
		inner, err := gzip.NewReader(buffered)
		if err != nil {
			return fmt.Errorf("damaged gzip: %w", err)
		}
		return f.unpackLayer(inner, r)
	case starts("\x28\xb5\x2f\xfd"):
		inner, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1),
			zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return err
		}
		f.closers = append(f.closers, inner.IOReadCloser().Close)
		return f.unpackLayer(inner, r)
	case starts("PAR1\x15"):
		if whole, err = inPlace(buffered, whole); err != nil {
			return err
		}
		return f.startParquet(whole, r)
	case starts("PK\x03\x04"):
		if whole, err = inPlace(buffered, whole); err != nil {
			return err
		}
		return f.unzip(whole, r)
	case starts("\xd0\xcf\x11\xe0"):
		return errors.New("it is an old or encrypted Excel workbook; save it as plain xlsx or as CSV")
	case starts("Obj\x01"), starts("BZh9"), starts("\xfd7zXZ"):
		return errors.New("it is an Avro container, bzip2 or xz file, which cannot be read; " +
			"convert it to CSV, JSON Lines or Parquet, compressed with gzip or zstd")
	case starts("\ufeff"): // read as it is, since decoding would hide invalid bytes
		_, _ = buffered.Discard(len("\ufeff")) // they are in the buffer
		return f.startText(buffered, r)
	}
	text, err := asUTF8(buffered, starts("\xff\xfe") || starts("\xfe\xff"), r.settings.Encoding)
	if err != nil {
		return err
	}
	return f.startText(text, r)
}

func (f *file) unpackLayer(decompressed io.Reader, r readers) error {
	f.layers++
	return f.unpack(&expansion{reader: decompressed, growth: f.growth}, nil, r)
}

func inPlace(stream io.Reader, whole *io.SectionReader) (*io.SectionReader, error) {
	if whole != nil {
		return whole, nil
	}
	data, err := io.ReadAll(io.LimitReader(stream, maxBuffered+1))
	if len(data) > maxBuffered {
		err = fmt.Errorf("a Parquet, xlsx or zip file that is piped or compressed may have at most %d MiB; "+
			"give it as a plain file", maxBuffered>>20)
	}
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), err
}

func (f *file) unzip(whole *io.SectionReader, r readers) error {
	archive, err := zip.NewReader(whole, whole.Size())
	if err != nil {
		return fmt.Errorf("damaged or cut off: %w", err)
	}
	if f.layers == 0 {
		f.growth.compressed = whole.Size
	}
	members := []*zip.File{}
	for _, member := range archive.File {
		if err := f.growth.add(int64(min(member.UncompressedSize64, 1<<48))); err != nil {
			return err
		}
		if !member.FileInfo().IsDir() && !strings.HasPrefix(path.Base(member.Name), ".") {
			members = append(members, member)
		}
	}
	if slices.ContainsFunc(members, func(member *zip.File) bool { return member.Name == "[Content_Types].xml" }) {
		return f.startWorkbook(whole, r)
	}
	f.members = members
	return nil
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
			return nil, fmt.Errorf("the encoding %q is unknown; give a name such as windows-1252 or utf-16le", name)
		}
	}
	return transform.NewReader(text, unicode.BOMOverride(stated.NewDecoder())), nil
}

// growth stops a decompression bomb. The layers and members of one file share it.
type growth struct {
	compressed func() int64
	expanded   int64
}

func (g *growth) add(size int64) error {
	g.expanded += size
	if expandsTooFar(g.compressed(), g.expanded) {
		return errExpansion
	}
	return nil
}

// expansion reads decompressed bytes.
type expansion struct {
	reader io.Reader
	growth *growth
}

func (e *expansion) Read(p []byte) (int, error) {
	n, err := e.reader.Read(p)
	switch tooFar := e.growth.add(int64(n)); {
	case tooFar != nil:
		return n, tooFar
	case err != nil && !errors.Is(err, io.EOF):
		return n, fmt.Errorf("it is damaged or cut off: %s", err.Error()) // not wrapped: an unexpected EOF is no end
	}
	return n, err
}
