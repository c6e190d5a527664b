package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/stages/delimited"
	"shoal/stages/scalar"
)

// RowEncoder turns a table's rows into messages for the source's topic, which decode just as the rows do.
type RowEncoder struct {
	*Source
	table   binding
	decimal byte
	outputs []output
}

// output is one member or cell of a message.
type output struct {
	name   string
	column int
	number bool
}

// NewRowEncoder returns an encoder for the table that the decoder is bound to.
func (d *Decoder) NewRowEncoder() (*RowEncoder, error) {
	e := &RowEncoder{Source: d.Source, table: d.table, decimal: d.decimal}
	if d.format != spec.FormatJSON && d.format != spec.FormatCSV {
		return nil, fmt.Errorf("source %q is %s, and a file can be sent only as json or csv", d.described.Name, d.format)
	}
	if err := d.CheckTopic(false); err != nil {
		return nil, err
	}
	// A column goes out under every name that a source on the topic may look for, with or without the same --map.
	// The other columns go too, for the fields of a later spec.
	for _, unmapped := range []bool{false, true} {
		for _, source := range d.siblings {
			for _, f := range source.Fields {
				path, name := rowPathIn(source, f.From), f.From
				if unmapped {
					name = f.Unmapped
				}
				if column, _ := FindColumn(e.table.header, path); column != noColumn {
					e.add(output{rowPathIn(source, name), column, f.Type == spec.TypeNumber && f.Lookup == nil})
				}
			}
		}
	}
	for column, name := range e.table.header {
		if !slices.ContainsFunc(e.outputs, func(o output) bool { return o.column == column }) {
			e.add(output{name: name, column: column})
		}
	}
	if d.format == spec.FormatCSV {
		e.arrangeAsColumns()
	}
	return e, nil
}

func rowPathIn(source *spec.Source, path string) string {
	if source.Envelope != "" {
		return rowPath(path)
	}
	return path
}

func (e *RowEncoder) add(o output) {
	if o.name != "" && !slices.ContainsFunc(e.outputs, func(other output) bool { return other.name == o.name }) {
		e.outputs = append(e.outputs, o)
	}
}

func (e *RowEncoder) arrangeAsColumns() {
	named := e.outputs
	e.outputs = make([]output, len(e.described.Columns))
	for i, name := range e.described.Columns {
		e.outputs[i].column = noColumn
		if j := slices.IndexFunc(named, func(o output) bool { return Fold(o.name) == Fold(name) }); j >= 0 {
			e.outputs[i] = named[j]
		}
	}
}

// Append appends a row's message to dst. It fails, with a Reject or ErrSkipped, only for a row that no message can stand for.
func (e *RowEncoder) Append(dst []byte, cells [][]byte) ([]byte, error) {
	if err := e.table.check(cells); err != nil {
		return dst, err
	}
	if e.table.isHeader(cells) {
		return dst, ErrSkipped
	}
	opening, separator, closing := "{", ",", "}"
	if e.format == spec.FormatCSV {
		opening, separator, closing = "", strings.Replace(cmp.Or(e.described.Delimiter, ","), delimited.Whitespace, " ", 1), ""
	} else if e.envelope != nil {
		opening, closing = `{"op":"r","after":{`, "}}"
	}
	message := append(dst, opening...)
	for i, o := range e.outputs {
		text, err := e.cell(o, cells)
		if err != nil {
			return dst, err
		}
		if i > 0 {
			message = append(message, separator...)
		}
		switch {
		case e.format == spec.FormatCSV:
			message = appendCSV(message, text, separator)
		case o.number && e.statedDecimal() != ',' && isJSONNumber(text):
			message = append(append(appendJSON(message, []byte(o.name)), ':'), text...)
		default:
			message = appendJSON(append(appendJSON(message, []byte(o.name)), ':'), text)
		}
	}
	return append(message, closing...), nil
}

// cell returns an output's text, with the decimal mark that the topic's readers expect.
func (e *RowEncoder) cell(o output, cells [][]byte) ([]byte, error) {
	if o.column == noColumn {
		return nil, nil
	}
	c := cell{kind: textCell, text: scalar.Trim(cells[o.column])}
	if !o.number || e.decimal == e.statedDecimal() {
		return c.text, nil
	}
	if n, ok := c.number(e.decimal); ok {
		return bytes.Replace(scalar.AppendNumber(nil, n), []byte("."), []byte{cmp.Or(e.statedDecimal(), '.')}, 1), nil
	}
	if _, ok := c.number(e.statedDecimal()); ok {
		return nil, rejectf(BadValue, "%s is %s, whose decimal mark is not that of the rest of the file", o.name, quote(c.text))
	}
	return c.text, nil
}

// appendJSON differs from encoding/json in leaving invalid UTF-8 as it is, for the reader to reject.
func appendJSON(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

func appendCSV(dst, text []byte, separator string) []byte {
	needsQuotes := bytes.ContainsAny(text, "\"\r\n\t") || bytes.Contains(text, []byte(separator)) || len(text) == 0 && separator == " "
	if !needsQuotes || len([]rune(separator)) > 1 {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}
