package files

import (
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"shoal/stages/decode"
)

type parquetReader struct {
	columns []*parquetNode // each becomes one cell of a row
	groups  []parquet.RowGroup
	rows    parquet.Rows // of the group being read
	buffer  []parquet.Row
	leaves  leafValues
	line    int
}

// unreadable does not call a file damaged, as the library fails in the same way on some that are valid.
func unreadable(cause any) error {
	return fmt.Errorf("it is damaged or cut off, or uses a part of Parquet that Shoal cannot read (%.150v); "+
		"if other tools read it, have one write it again", cause)
}

// guarded turns the library's panics into an error.
func guarded(read func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = unreadable(fault)
		}
	}()
	return read()
}

func (f *file) startParquet(whole *io.SectionReader, r readers) error {
	return guarded(func() error {
		opened, err := parquet.OpenFile(whole, whole.Size(), parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
		if err != nil {
			return unreadable(err)
		}
		if err := checkCompression(opened.Metadata(), whole.Size()); err != nil {
			return err
		}
		p := &parquetReader{groups: opened.RowGroups(), buffer: make([]parquet.Row, 64)}
		p.leaves = make(leafValues, len(opened.Schema().Columns()))
		f.isTyped = true
		f.header, p.columns = flattenParquet(opened.Root(), float16Columns(opened.Metadata()))
		if err := r.accept(f.header); err != nil {
			return err
		}
		f.closers = append(f.closers, p.closeGroup)
		f.next = func(c *chunk) error {
			f.meter.show(int64(float64(whole.Size()) * float64(p.line) / float64(opened.NumRows()+1)))
			return guarded(func() error { return p.fill(c) })
		}
		return f.readFirst()
	})
}

func checkCompression(metadata *format.FileMetaData, size int64) error {
	var expanded int64
	for _, group := range metadata.RowGroups {
		for _, column := range group.Columns {
			expanded += column.MetaData.TotalUncompressedSize
			if expandsTooFar(size, expanded) {
				return errExpansion
			}
			if codec := column.MetaData.Codec; codec == format.Lz4 || codec == format.LZO {
				return fmt.Errorf("it is compressed with Parquet's old %s codec, which Shoal cannot read; "+
					"write it again with snappy, zstd, gzip, brotli or lz4_raw", codec)
			}
		}
	}
	return nil
}

func (p *parquetReader) closeGroup() error {
	rows := p.rows
	if rows == nil {
		return nil
	}
	p.rows = nil
	return rows.Close()
}

func (p *parquetReader) fill(c *chunk) error {
	for !c.full() && (p.rows != nil || len(p.groups) > 0) {
		if p.rows == nil {
			p.rows, p.groups = p.groups[0].Rows(), p.groups[1:]
		}
		n, err := p.rows.ReadRows(p.buffer)
		for _, row := range p.buffer[:n] {
			if err := p.add(c, row); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			err = p.closeGroup()
		}
		if err != nil {
			return unreadable(err)
		}
	}
	if len(c.rows) == 0 {
		return io.EOF
	}
	return nil
}

func (p *parquetReader) add(c *chunk, row parquet.Row) error {
	p.line++
	size := p.leaves.set(row)
	start := len(c.data)
	for _, column := range p.columns {
		if size <= decode.MaxRecordBytes { // or else a list of one long text from a dictionary could fill the memory
			c.data = column.appendCell(c.data, p.leaves)
		}
		c.endCell()
	}
	if max(size, len(c.data)-start) > decode.MaxRecordBytes {
		return fmt.Errorf("row %d is over the limit of %d MiB", p.line, decode.MaxRecordBytes>>20)
	}
	c.endRow(p.line, len(p.columns))
	return nil
}
