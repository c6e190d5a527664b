package files

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"shoal/internal/spec"
	"shoal/stages/decode"
	"shoal/stages/scalar"
)

// parquetColumn is a leaf column, which becomes one cell of each row.
type parquetColumn struct {
	write func(dst []byte, v parquet.Value) []byte
	join  string // between the items of a list
}

type parquetReader struct {
	columns []parquetColumn
	groups  []parquet.RowGroup
	rows    parquet.Rows // of the group being read
	buffer  []parquet.Row
	line    int
}

// guarded turns the library's panics on a damaged file into an error.
func guarded(read func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the file is damaged: %v", fault)
		}
	}()
	return read()
}

func (f *file) startParquet(whole *io.SectionReader, w wishes) error {
	return guarded(func() error {
		opened, err := parquet.OpenFile(whole, whole.Size(), parquet.SkipBloomFilters(true), parquet.SkipPageIndex(true))
		if err != nil {
			return fmt.Errorf("damaged or cut off: %w", err)
		}
		var expanded int64
		for _, group := range opened.Metadata().RowGroups {
			for _, column := range group.Columns {
				if expanded += column.MetaData.TotalUncompressedSize; expandsTooFar(whole.Size(), expanded) {
					return errExpansion
				}
			}
		}
		r := &parquetReader{groups: opened.RowGroups(), buffer: make([]parquet.Row, 64)}
		for _, path := range opened.Schema().Columns() {
			leaf, _ := opened.Schema().Lookup(path...)
			name := strings.NewReplacer(".list.element", "", ".list.item", "").Replace(strings.Join(path, "."))
			f.header, r.columns = append(f.header, name), append(r.columns, parquetColumn{parquetWriter(leaf.Node.Type()), "|"})
		}
		if err := w.accept(f.header); err != nil {
			return err
		}
		w.eachField(f.header, func(field *spec.Field, column int) {
			if field.Split != "" {
				r.columns[column].join = field.Split
			}
		})
		f.closers = append(f.closers, r.closeGroup)
		f.next = func(c *chunk) error {
			f.meter.show(int64(float64(whole.Size()) * float64(r.line) / float64(opened.NumRows()+1)))
			return guarded(func() error { return r.fill(c) })
		}
		return f.readFirst()
	})
}

func (r *parquetReader) closeGroup() (err error) {
	if r.rows != nil {
		err, r.rows = r.rows.Close(), nil
	}
	return err
}

func (r *parquetReader) fill(c *chunk) error {
	for !c.full() && (r.rows != nil || len(r.groups) > 0) {
		if r.rows == nil {
			r.rows, r.groups = r.groups[0].Rows(), r.groups[1:]
		}
		n, err := r.rows.ReadRows(r.buffer)
		for _, row := range r.buffer[:n] {
			if err := r.add(c, row); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			err = r.closeGroup()
		}
		if err != nil {
			return fmt.Errorf("the file is damaged: %w", err)
		}
	}
	if len(c.rows) == 0 {
		return io.EOF
	}
	return nil
}

// add relies on a row's values being in column order, with a null for a column that has none.
func (r *parquetReader) add(c *chunk, row parquet.Row) error {
	r.line++
	start := len(c.data)
	for i, column := range r.columns {
		for cell := len(c.data); len(row) > 0 && row[0].Column() == i; row = row[1:] {
			if row[0].IsNull() {
				continue
			}
			if len(c.data) > cell {
				c.data = append(c.data, column.join...)
			}
			if c.data = column.write(c.data, row[0]); len(c.data)-start > decode.MaxRecordBytes {
				return fmt.Errorf("row %d is over the limit of %d MiB", r.line, decode.MaxRecordBytes>>20)
			}
		}
		c.endCell()
	}
	c.endRow(r.line, len(r.columns))
	return nil
}

// parquetWriter returns the function that spells a column's values as a CSV file would.
func parquetWriter(t parquet.Type) func([]byte, parquet.Value) []byte {
	logical := t.LogicalType()
	if logical == nil {
		return appendPhysical
	}
	switch meaning := logical.Value.(type) {
	case *format.DateType:
		return func(dst []byte, v parquet.Value) []byte { return scalar.AppendWall(dst, int64(v.Int32())*scalar.Day) }
	case *format.TimestampType:
		unit := meaning.Unit.Value.Duration()
		return func(dst []byte, v parquet.Value) []byte {
			at := v.Int64() / 1000
			if unit != time.Nanosecond {
				at = v.Int64() * unit.Microseconds()
			}
			if !meaning.IsAdjustedToUTC {
				return scalar.AppendWall(dst, at)
			}
			return appendInstant(dst, at)
		}
	case *format.DecimalType:
		return func(dst []byte, v parquet.Value) []byte {
			var whole [8]byte
			switch v.Kind() {
			case parquet.Int32:
				return scalar.AppendDecimal(dst, binary.BigEndian.AppendUint32(whole[:0], v.Uint32()), int(meaning.Scale))
			case parquet.Int64:
				return scalar.AppendDecimal(dst, binary.BigEndian.AppendUint64(whole[:0], v.Uint64()), int(meaning.Scale))
			default:
				return scalar.AppendDecimal(dst, v.ByteArray(), int(meaning.Scale))
			}
		}
	case *format.UUIDType:
		return func(dst []byte, v parquet.Value) []byte {
			id := v.ByteArray()
			return fmt.Appendf(dst, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
		}
	case *format.IntType:
		if !meaning.IsSigned {
			return func(dst []byte, v parquet.Value) []byte {
				return strconv.AppendUint(dst, v.Uint64()&(1<<uint(meaning.BitWidth)-1), 10)
			}
		}
	}
	return appendPhysical
}

func appendInstant(dst []byte, at int64) []byte {
	return time.UnixMicro(at).UTC().AppendFormat(dst, time.RFC3339Nano)
}

func appendPhysical(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(dst, v.Boolean())
	case parquet.Int32:
		return strconv.AppendInt(dst, int64(v.Int32()), 10)
	case parquet.Int64:
		return strconv.AppendInt(dst, v.Int64(), 10)
	case parquet.Int96: // Spark's times: nanoseconds of the day, then the Julian day
		const julian1970 = 2440588
		parts := v.Int96()
		return appendInstant(dst, (int64(parts[2])-julian1970)*scalar.Day+(int64(parts[1])<<32|int64(parts[0]))/1000)
	case parquet.Float:
		return strconv.AppendFloat(dst, float64(v.Float()), 'g', -1, 32)
	case parquet.Double:
		return scalar.AppendNumber(dst, v.Double())
	default:
		return append(dst, v.ByteArray()...)
	}
}
