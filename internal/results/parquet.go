package results

import (
	"io"
	"math"
	"slices"
	"time"

	"github.com/parquet-go/parquet-go"
)

// cellsPerRowGroup bounds what the Parquet writer holds in memory.
const cellsPerRowGroup = 4 << 20

type parquetTable struct {
	writer  *parquet.GenericWriter[any]
	columns []column
}

// orderedGroup keeps its columns in the order given, where parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g *orderedGroup) Fields() []parquet.Field { return g.fields }

var parquetTypes = [...]parquet.Node{
	textColumn:    parquet.String(),
	numberColumn:  parquet.Leaf(parquet.DoubleType),
	integerColumn: parquet.Int(64),
	timeColumn:    parquet.Timestamp(parquet.Microsecond),
}

func newParquetTable(out io.Writer, name string, columns []column) table {
	root := &orderedGroup{Group: parquet.Group{}}
	for _, c := range columns {
		node := parquet.Optional(parquetTypes[c.kind])
		root.Group[c.name] = node
		root.fields = append(root.fields, parquet.Group{c.name: node}.Fields()...)
	}
	writer := parquet.NewGenericWriter[any](out,
		parquet.NewSchema(name, root),
		parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(int64(1+cellsPerRowGroup/len(columns))),
	)
	return &parquetTable{columns: columns, writer: writer}
}

func (t *parquetTable) newRows() rows { return &parquetRows{table: t} }
func (t *parquetTable) finish() error { return t.writer.Close() }

type parquetRows struct {
	table *parquetTable
	cells parquet.Row
	texts []byte
}

func (r *parquetRows) text(value string) {
	start := len(r.texts)
	r.texts = append(r.texts, value...)
	r.add(parquet.ByteArrayValue(r.texts[start:]), value == "")
}

func (r *parquetRows) number(value float64) {
	cell := parquet.DoubleValue(value)
	if r.table.columns[r.column()].kind == integerColumn {
		cell = parquet.Int64Value(int64(value))
	}
	r.add(cell, math.IsNaN(value))
}

func (r *parquetRows) time(value time.Time) {
	r.add(parquet.Int64Value(value.UnixMicro()), value.IsZero())
}

func (r *parquetRows) ending(write func(rows)) func() { return func() { write(r) } }

func (r *parquetRows) column() int { return len(r.cells) % len(r.table.columns) }

func (r *parquetRows) add(cell parquet.Value, missing bool) {
	definition := 1
	if missing {
		cell, definition = parquet.NullValue(), 0
	}
	r.cells = append(r.cells, cell.Level(0, definition, r.column()))
}

func (r *parquetRows) flush() error {
	_, err := r.table.writer.WriteRows(slices.Collect(slices.Chunk(r.cells, len(r.table.columns))))
	r.cells, r.texts = r.cells[:0], r.texts[:0]
	return err
}
