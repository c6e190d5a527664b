package results

import (
	"cmp"
	"errors"
	"slices"
	"time"
)

// Format is how tables are written. It is a flag value; the zero Format is CSV.
type Format string

// The formats, which are also the files' extensions.
const (
	CSV     Format = "csv"
	JSONL   Format = "jsonl"
	Parquet Format = "parquet"
)

// Set reads a format's name.
func (f *Format) Set(name string) error {
	if !slices.Contains([]Format{CSV, JSONL, Parquet}, Format(name)) {
		return errors.New("choose csv, jsonl or parquet")
	}
	*f = Format(name)
	return nil
}

func (f *Format) String() string { return string(cmp.Or(*f, CSV)) }

// Type names the flag's argument in help.
func (*Format) Type() string { return "FORMAT" }

type columnKind uint8

const (
	textColumn columnKind = iota
	numberColumn
	integerColumn
	timeColumn
)

type column struct {
	name string
	kind columnKind
}

// table is a file of rows in one format.
type table interface {
	newRows() rows
	finish() error
}

// rows encodes cells, left to right, in memory. Empty text, NaN and the zero time are missing.
type rows interface {
	text(value string)
	number(value float64)
	time(value time.Time)
	// ending returns a function that does as write does, which is to write all of a row but its first cell.
	// It is for cells that end many rows, and need be encoded only once.
	ending(write func(rows)) func()
	// flush appends the rows to their table and forgets them.
	flush() error
}

func (d *Directory) table(name string, columns []column) (table, error) {
	file, err := d.File(name + "." + d.format.String())
	if err != nil {
		return nil, err
	}
	var t table
	switch d.format {
	case Parquet:
		t = newParquetTable(file, name, columns)
	case JSONL:
		t = newJSONTable(file, columns)
	default:
		t, err = newCSVTable(file, columns)
	}
	d.tables = append(d.tables, t)
	return t, err
}
