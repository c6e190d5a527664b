package decode

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"shoal/internal/codec"
	"shoal/internal/delimited"
	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// RowEncoder turns a table's rows into messages for the source's topic, which decode just as the rows do.
// What only the file proves about its numbers and dates is spelled out, since the topic's readers cannot know it.
type RowEncoder struct {
	source  *Source
	table   *table
	file    Notation
	decimal byte // the mark that the topic's readers expect
	outputs []output

	isCSV                       bool
	opening, separator, closing string
}

// output is one member or cell of a message.
type output struct {
	name   string
	column int
	field  *spec.Field // nil if none reads the column, or if it is a lookup's key
}

func (o output) is(fieldType string) bool { return o.field != nil && o.field.Type == fieldType }

// NewRowEncoder returns an encoder for the table that the decoder is bound to.
func (d *Decoder) NewRowEncoder() (*RowEncoder, error) {
	source := d.source.described
	e := &RowEncoder{source: d.source, table: d.table, file: d.notation, decimal: d.source.Notation().Decimal}
	e.addOutputs()
	switch {
	case source.Format == spec.FormatCSV:
		e.isCSV = true
		e.separator = strings.Replace(cmp.Or(source.Delimiter, ","), delimited.Whitespace, " ", 1)
		e.arrangeAsColumns()
	case source.Format != spec.FormatJSON:
		return nil, fmt.Errorf("source %q is %s, and a file can be sent only as json or csv", source.Name, source.Format)
	case source.Envelope != "":
		e.opening, e.separator, e.closing = `{"op":"r","after":{`, ",", "}}"
	default:
		e.opening, e.separator, e.closing = "{", ",", "}"
	}
	return e, d.source.CheckTopic(false)
}

// addOutputs sends a column under every name that a source on the topic may look for, mapped or not.
// The other columns go too, for the fields of a later spec.
func (e *RowEncoder) addOutputs() {
	h := newHeader(e.table.header)
	for _, unmapped := range []bool{false, true} {
		for _, source := range e.source.siblings {
			for _, f := range source.Fields {
				o := output{name: withinRow(source.Envelope, f.From)}
				o.column, _ = h.find(o.name)
				if unmapped {
					o.name = withinRow(source.Envelope, f.Unmapped)
				}
				if f.Lookup == nil {
					o.field = f
				}
				e.add(o)
			}
		}
	}
	for column, name := range e.table.header {
		if !slices.ContainsFunc(e.outputs, func(o output) bool { return o.column == column }) {
			e.add(output{name: name, column: column})
		}
	}
}

func (e *RowEncoder) add(o output) {
	isTaken := slices.ContainsFunc(e.outputs, func(other output) bool { return other.name == o.name })
	if o.name != "" && o.column != noColumn && !isTaken {
		e.outputs = append(e.outputs, o)
	}
}

func (e *RowEncoder) arrangeAsColumns() {
	named, columns := e.outputs, e.source.described.Columns
	e.outputs = make([]output, len(columns))
	for i, name := range columns {
		e.outputs[i].column = noColumn
		if j := slices.IndexFunc(named, func(o output) bool { return Fold(o.name) == Fold(name) }); j >= 0 {
			e.outputs[i] = named[j]
		}
	}
}

// Append appends a row's message to dst.
// It fails, with a Reject or ErrSkipped, only for a row that no message can stand for.
func (e *RowEncoder) Append(dst []byte, row [][]byte) ([]byte, error) {
	if err := e.table.checkWidth(row); err != nil {
		return dst, err
	}
	if e.table.isHeader(row) {
		return dst, ErrSkipped
	}
	message := append(dst, e.opening...)
	for i, o := range e.outputs {
		text, err := e.text(o, row)
		if err != nil {
			return dst, err
		}
		if i > 0 {
			message = append(message, e.separator...)
		}
		if e.isCSV {
			message = appendCSV(message, text, e.separator)
			continue
		}
		message = append(AppendJSONText(message, []byte(o.name)), ':')
		if o.is(spec.TypeNumber) && e.decimal != ',' && isJSONNumber(text) {
			message = append(message, text...)
		} else {
			message = AppendJSONText(message, text)
		}
	}
	return append(message, e.closing...), nil
}

func (e *RowEncoder) text(o output, row [][]byte) ([]byte, error) {
	if o.column == noColumn {
		return nil, nil
	}
	text := scalar.Trim(row[o.column])
	switch {
	case o.is(spec.TypeNumber):
		return e.respellNumber(o, text)
	case o.is(spec.TypeTime) && o.field.Layout == "" && e.source.described.Layout == "":
		if yearFirst, ok := e.file.DateOrder.AppendYearFirst(nil, text); ok {
			return yearFirst, nil
		}
	}
	return text, nil
}

func (e *RowEncoder) respellNumber(o output, text []byte) ([]byte, error) {
	currency := e.file.Currencies[o.field.Name]
	if e.file.Decimal == e.decimal && !e.file.PlainFirst && currency == o.field.Currency {
		return text, nil
	}
	amount := scalar.CutAmount(text)
	if n, ok := e.file.value(amount); ok && (len(amount.Currency) == 0 || string(amount.Currency) == currency) {
		return bytes.Replace(scalar.AppendNumber(nil, n), []byte("."), []byte{cmp.Or(e.decimal, '.')}, 1), nil
	}
	if _, ok := amount.Value(e.decimal); ok && len(amount.Currency) == 0 {
		return nil, rejectf(BadValue, "%s is %s, whose decimal mark is not that of the rest of the file", o.name, quote(text))
	}
	return text, nil
}

// AppendJSONText writes a JSON string. Unlike encoding/json it leaves invalid UTF-8 as it is, for the reader to reject.
func AppendJSONText(dst, text []byte) []byte {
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
	wouldVanish := len(text) == 0 && separator == " "
	needsQuotes := bytes.ContainsAny(text, "\"\r\n\t") || bytes.Contains(text, []byte(separator)) || wouldVanish
	if !needsQuotes || len([]rune(separator)) > 1 {
		return append(dst, text...)
	}
	return codec.AppendQuoted(dst, string(text))
}
