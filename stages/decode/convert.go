package decode

import (
	"math"
	"slices"
	"unicode/utf8"

	"shoal/internal/scalar"
	"shoal/stages/formula"
)

// Spellings of a missing value. Ordinary text has none, as NA is also Namibia.
var (
	nullIDs    = []string{"NULL", "null", `\N`}
	nullValues = append([]string{"NA", "N/A", "n/a", "#N/A", "None"}, nullIDs...)
	nullTimes  = []string{"infinity", "-infinity", "0000-00-00", "0000-00-00 00:00:00"}
)

// fill sets the fields' values. The loop handles well-formed cells of simple fields,
// which are nearly all; fieldValue handles everything, and must agree with it.
func (d *Decoder) fill(fields []*field) error {
	values, at := d.env.Values, d.cells.at
	for _, f := range fields {
		v, ok := &values[f.slot], false
		if f.simple {
			switch c := &at[f.input]; {
			case c.kind == absent || c.kind <= textCell && len(c.text) == 0:
				*v, ok = f.fallback, !f.required
			case f.kind == formula.Text:
				text := c.text
				isValid := c.kind == asciiCell || c.kind == numeralCell ||
					c.kind == textCell && (isShortASCII(text) || utf8.Valid(text))
				v.Text, ok = text, isValid && f.isOrdinary(text) && (f.takesAnyText || f.takesAsItIs(text))
			case f.kind == formula.Number:
				if c.kind == numeralCell || c.kind == textCell && d.decimal == 0 {
					v.Number, ok = scalar.Number(c.text)
				} else {
					v.Number, ok = c.number(d.decimal)
				}
			case f.kind == formula.Time:
				var micros int64
				micros, ok = c.time(d.source.zone)
				v.Number = float64(micros)
			}
		}
		if !ok {
			var err error
			if *v, err = d.fieldValue(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *Decoder) fieldValue(f *field) (formula.Value, error) {
	var c cell
	switch {
	case f.input != noInput:
		c = d.cells.at[f.input]
	case f.program == nil:
		return f.fallback, nil
	case f.kind != formula.Text && f.program.Type() == f.kind && f.lookup == nil:
		if n := f.program.Number(d.env); !math.IsNaN(n) {
			return formula.Value{Number: n}, nil
		}
		return f.fallback, nil
	default:
		c = cell{kind: textCell, text: f.program.Text(d.env)}
	}
	read := d.singleValue
	if c.kind == listCell {
		read = d.listValue
	}
	v, present, err := read(f, c)
	switch {
	case present || err != nil:
		return v, err
	case f.required:
		return f.fallback, f.rejectMissing()
	}
	return f.fallback, nil
}

func (d *Decoder) singleValue(f *field, c cell) (v formula.Value, present bool, err error) {
	if c.isText() && f.input != noInput {
		c.text = scalar.Trim(c.text)
	}
	if c.isEmpty() || d.spellsMissing(f, c) {
		return v, false, nil
	}
	if c.kind <= bytesCell && scalar.View(c.text) == unavailableValue {
		return v, false, f.rejectUnavailable()
	}
	if f.lookup != nil {
		c = cell{kind: asciiCell, text: d.lookUp(f, scalar.Trim(d.cells.spell(c)))}
		if len(c.text) == 0 {
			return f.fallback, true, nil
		}
	}
	v, err = d.convert(f, c)
	return v, true, err
}

// listValue adds up a list of numbers, and joins a list of texts.
func (d *Decoder) listValue(f *field, gathered cell) (v formula.Value, present bool, err error) {
	if !f.isList && f.split == "" {
		return v, false, f.rejectNested()
	}
	for c := range d.cells.values(gathered) {
		item, itemPresent, err := d.singleValue(f, c)
		switch {
		case err != nil:
			return v, false, err
		case !itemPresent:
			continue
		case f.kind == formula.Text:
			v.Text = d.join(v.Text, f.split, item.Text)
		case !math.IsNaN(item.Number):
			v.Number += item.Number
		}
		if len(v.Text) > f.maxBytes {
			return v, false, f.rejectf(TooLarge, "is a list of over %d bytes, which is the limit", f.maxBytes)
		}
		present = true
	}
	return v, present, nil
}

// join leaves room for the list to grow in place, so that a long one is not copied for each item.
func (d *Decoder) join(joined []byte, separator string, item []byte) []byte {
	if len(item) == 0 {
		return joined
	}
	if len(joined) == 0 {
		separator = ""
	}
	if size := len(joined) + len(separator) + len(item); size > cap(joined) {
		room := d.cells.keep(append(d.cells.scratch, make([]byte, max(2*size, 128))...))
		joined = append(room[:0], joined...)
	}
	return append(append(joined, separator...), item...)
}

func (d *Decoder) spellsMissing(f *field, c cell) bool {
	if f.isTime() && (c.kind == integerCell || c.kind == numeralCell) {
		if n, ok := c.number(0); ok && math.Abs(n) <= 1<<63 && isInfinity(int64(n*(1-1e-15))) {
			return true
		}
	}
	if c.kind == bytesCell || c.kind > numeralCell && f.missing == nil {
		return false
	}
	written := scalar.Trim(d.cells.spell(c))
	switch text := scalar.View(written); {
	case f.missing != nil && f.missing.match(written):
		return true
	case f.isID:
		return text == "" || slices.Contains(nullIDs, text)
	case f.kind != formula.Text && f.lookup == nil || f.isIP:
		isBlank := text == "" && c.kind != nestedCell
		return isBlank || slices.Contains(nullValues, text) || f.isTime() && slices.Contains(nullTimes, text)
	case f.listed == nil:
		return false
	default:
		return text == "" || slices.Contains(nullIDs, text) && !slices.Contains(f.described.Values, text)
	}
}

// convert gives a cell that holds something the field's type.
func (d *Decoder) convert(f *field, c cell) (v formula.Value, err error) {
	if f.kind != formula.Text && c.isText() {
		c.text = scalar.Trim(c.text)
	}
	switch {
	case c.kind == nestedCell:
		v.Number, err = d.fromNested(f, c)
	case f.kind == formula.Text:
		v.Text, err = d.toText(f, c)
	case f.isDuration:
		v.Number, err = d.toDuration(f, c)
	case f.kind == formula.Number:
		v.Number, err = d.toNumber(f, c)
	case f.kind == formula.Time:
		v.Number, err = d.toTime(f, c)
	default:
		v.Number, err = d.toBool(f, c)
	}
	return v, err
}

// fromNested reads the JSON objects and lists that stand for one value.
func (d *Decoder) fromNested(f *field, c cell) (float64, error) {
	if f.isTime() {
		if wall, ok := scalar.TimeParts(c.text); ok {
			return float64(scalar.FromWall(wall, d.source.zone)), nil
		}
	}
	if f.kind == formula.Number {
		if n, ok := d.variableDecimal(c.text); ok {
			return n, nil
		}
	}
	return 0, f.rejectNested()
}

func (f *field) rejectNested() error {
	return f.rejectf(BadValue, "holds an object or a list; give the path of one value in it, or [*] for all of a list's")
}

func (d *Decoder) toBool(f *field, c cell) (float64, error) {
	text := d.cells.spell(c)
	switch truth, ok := scalar.Bool(text); {
	case !ok:
		return 0, f.rejectf(BadValue, "is %s, not true or false", quote(text))
	case truth:
		return 1, nil
	}
	return 0, nil
}
