package decode

import (
	"bytes"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"shoal/stages/formula"
	"shoal/stages/scalar"
)

// fill sets the fields' values. The loop handles well-formed cells of simple fields,
// which are nearly all; value handles everything, and must agree with it.
func (d *Decoder) fill(fields []*field) error {
	values := d.record.Env.Values
	for _, f := range fields {
		v, ok := &values[f.slot], false
		if f.simple {
			switch c := &d.cells[f.input]; {
			case c.kind == absent || c.kind <= textCell && len(c.text) == 0:
				*v, ok = f.fallback, !f.required
			case f.kind == formula.Text:
				if c.kind == asciiCell || c.kind == numeralCell || c.kind == textCell && (f.listed != nil || utf8.Valid(c.text)) {
					v.Text, ok = c.text, f.takesAsItIs(c.text)
				}
			case f.kind == formula.Number:
				v.Number, ok = c.number(d.decimal)
			case f.kind == formula.Time:
				var at int64
				at, ok = c.time(d.zone)
				v.Number = float64(at)
			}
		}
		if !ok {
			var err error
			if *v, err = d.value(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *field) takesAsItIs(text []byte) bool {
	if len(text) == 0 || len(text) > f.maxBytes || f.missing != nil && f.missing.match(text) {
		return false
	}
	if f.listed != nil {
		return slices.Contains(f.described.Values, scalar.View(text))
	}
	// Any id that could be blank, a spelling of null or a rounded number takes the long way.
	return !f.isID || text[0] > ' ' && text[0] < utf8.RuneSelf && (len(text) == 1 || text[1] != '.') && (len(text) > 4 || text[0] <= '9')
}

// number reads a cell that needs no settings but the decimal mark.
func (c *cell) number(decimal byte) (float64, bool) {
	switch c.kind {
	case asciiCell, textCell:
		if decimal != 0 {
			return scalar.Localised(c.text, decimal)
		}
		return scalar.Number(c.text)
	case numeralCell:
		return scalar.Number(c.text)
	case integerCell:
		return float64(int64(c.bits)), true
	case unsignedCell:
		return float64(c.bits), true
	case floatCell:
		n := math.Float64frombits(c.bits)
		return n, math.Abs(n) <= math.MaxFloat64
	default:
		return 0, false
	}
}

// time reads a cell that needs no layout.
func (c *cell) time(zone *time.Location) (int64, bool) {
	switch n := int64(c.bits); c.kind {
	case asciiCell, textCell, numeralCell:
		return scalar.Time(c.text, zone)
	case integerCell, unsignedCell:
		return scalar.Epoch(n)
	case instantCell:
		return n, true
	case wallCell:
		return scalar.FromWall(n, zone), true
	default:
		return 0, false
	}
}

func (d *Decoder) value(f *field) (formula.Value, error) {
	var c cell
	switch env := &d.record.Env; {
	case f.input != noInput:
		c = d.cells[f.input]
	case f.program == nil:
		return f.fallback, nil
	case f.kind != formula.Text && f.program.Type() == f.kind && f.lookup == nil:
		if n := f.program.Number(env); !math.IsNaN(n) {
			return formula.Value{Number: n}, nil
		}
		return f.fallback, nil
	default:
		c = cell{kind: textCell, text: f.program.Text(env)}
	}
	if c.kind == absent || c.kind <= bytesCell && len(c.text) == 0 || d.spellsMissing(f, c) {
		if f.required {
			return f.fallback, f.rejectMissing()
		}
		return f.fallback, nil
	}
	if f.lookup != nil {
		if c = (cell{kind: asciiCell, text: f.lookup.find(scalar.Trim(d.text(c)))}); len(c.text) == 0 {
			return f.fallback, nil
		}
	}
	return d.convert(f, c)
}

func (d *Decoder) spellsMissing(f *field, c cell) bool {
	if c.kind == bytesCell || c.kind > numeralCell && f.missing == nil {
		return false
	}
	switch text := scalar.View(scalar.Trim(d.text(c))); {
	case f.missing != nil && f.missing.match(d.text(c)):
		return true
	case f.isID:
		return text == "" || slices.Contains(nullIDs, text)
	case f.kind != formula.Text && f.lookup == nil || f.isIP:
		return text == "" || slices.Contains(nullValues, text)
	default:
		return f.listed != nil && (text == "" || slices.Contains(nullIDs, text) && !slices.Contains(f.described.Values, text))
	}
}

// text spells any cell.
func (d *Decoder) text(c cell) []byte {
	switch n := int64(c.bits); c.kind {
	case integerCell:
		return d.keep(strconv.AppendInt(d.scratch, n, 10))
	case unsignedCell:
		return d.keep(strconv.AppendUint(d.scratch, c.bits, 10))
	case floatCell:
		return d.keep(scalar.AppendNumber(d.scratch, math.Float64frombits(c.bits)))
	case boolCell:
		return d.keep(strconv.AppendBool(d.scratch, n != 0))
	case instantCell:
		return d.keep(time.UnixMicro(n).UTC().AppendFormat(d.scratch, time.RFC3339Nano))
	case wallCell:
		return d.keep(scalar.AppendWall(d.scratch, n))
	default:
		return c.text
	}
}

// convert gives a cell that holds something the field's type.
func (d *Decoder) convert(f *field, c cell) (v formula.Value, err error) {
	if c.kind == nestedCell && (d.envelope == nil || f.kind != formula.Number) {
		return v, f.rejectf(BadValue, "holds an object or a list; give the path of one value in it, or `split` for a list of texts")
	}
	if f.kind != formula.Text && c.kind <= textCell {
		c.text = scalar.Trim(c.text)
	}
	switch f.kind {
	case formula.Text:
		v.Text, err = d.toText(f, c)
	case formula.Number:
		v.Number, err = d.toNumber(f, c)
	case formula.Time:
		v.Number, err = d.toTime(f, c)
	default:
		truth, ok := scalar.Bool(d.text(c))
		if truth {
			v.Number = 1
		} else if !ok {
			err = f.rejectf(BadValue, "is %s, not true or false", quote(d.text(c)))
		}
	}
	return v, err
}

var roundedID = regexp.MustCompile(`^[1-9]\.[0-9]+[eE]\+[0-9]+$`)

func (d *Decoder) toText(f *field, c cell) ([]byte, error) {
	text := d.text(c)
	switch {
	case len(text) > f.maxBytes:
		return nil, f.rejectf(TooLarge, "has %d bytes, over the limit of %d", len(text), f.maxBytes)
	case f.isIP:
		return d.toAddress(f, c.kind, text)
	case (c.kind == textCell || c.kind == bytesCell) && !utf8.Valid(text):
		return nil, f.rejectf(BadValue, "is %s, which is not UTF-8; for a file, state its `encoding`, such as windows-1252", quote(text))
	case f.isID && len(text) > 4 && text[1] == '.' && bytes.IndexByte(text, '+') > 0 && roundedID.Match(text):
		return nil, f.rejectf(BadValue, "is %s: a spreadsheet has rounded the id; export the column as text", quote(text))
	case f.listed == nil:
		return text, nil
	case f.described.Split == "":
		return f.match(text)
	}
	joined := d.scratch
	for part := range strings.SplitSeq(scalar.View(text), f.described.Split) {
		listed, err := f.match([]byte(part))
		if err != nil {
			return nil, err
		}
		joined = append(append(joined, listed...), f.described.Split...)
	}
	return d.keep(joined[:len(joined)-len(f.described.Split)]), nil
}

func (f *field) match(text []byte) ([]byte, error) {
	text = scalar.Trim(text)
	for _, listed := range f.listed {
		if bytes.EqualFold(text, listed) {
			return listed, nil
		}
	}
	return nil, f.rejectf(UnlistedValue, "is %s, not one of %s", quote(bytes.Clone(text)), strings.Join(f.described.Values, ", "))
}

func (d *Decoder) toAddress(f *field, kind cellKind, text []byte) ([]byte, error) {
	address, _ := netip.AddrFromSlice(text)
	if kind != bytesCell {
		address, _ = netip.ParseAddr(scalar.View(scalar.Trim(text)))
	}
	if !address.IsValid() {
		return nil, f.rejectf(BadValue, "is %s, not an IP address", quote(text))
	}
	return d.keep(address.Unmap().AppendTo(d.scratch)), nil
}

func (d *Decoder) toNumber(f *field, c cell) (float64, error) {
	if scale, ok := d.decimalScale(f, c); ok {
		return d.encodedDecimal(f, c, scale)
	}
	decimal := d.decimal
	if f.lookup != nil {
		decimal = 0
	}
	if n, ok := c.number(decimal); ok {
		return n, nil
	}
	text, remedy := d.text(c), ""
	_, withComma := scalar.Localised(text, ',')
	_, withPoint := scalar.Localised(text, '.')
	switch {
	case withComma && withPoint:
		remedy = "; state `decimal: \",\"` if that is a decimal comma, or `decimal: \".\"` if it separates thousands"
	case withComma:
		remedy = "; state `decimal: \",\"` in the source"
	case withPoint:
		remedy = "; state `decimal: \".\"` in the source"
	case d.envelope != nil && c.kind != numeralCell:
		remedy = "; for a base64 decimal, state the field's `scale`"
	}
	return 0, f.rejectf(BadValue, "is %s, not a finite number%s", quote(text), remedy)
}

var dayAndMonth = regexp.MustCompile(`^[0-9]{1,2}([/.-])[0-9]{1,2}[/.-]([0-9]{2})([0-9]{2})?`)

func (d *Decoder) toTime(f *field, c cell) (float64, error) {
	if f.layout == nil && d.envelope != nil {
		c = connectDate(c)
	}
	if f.layout == nil || c.kind >= instantCell {
		if at, ok := c.time(d.zone); ok {
			return float64(at), nil
		}
	}
	text := d.text(c)
	if f.layout != nil {
		if at, ok := f.layout.Time(text); ok {
			return float64(at), nil
		}
		return 0, f.rejectf(BadTime, "is %s, which does not fit its `layout`", quote(text))
	}
	if at, ok := scalar.Time(text, d.zone); ok {
		return float64(at), nil
	}
	if match := dayAndMonth.FindSubmatch(text); match != nil {
		year := strings.Repeat("Y", len(match[2])+len(match[3]))
		return 0, f.rejectf(BadTime, "is %s, whose order of day and month is ambiguous; state `layout: DD%[2]sMM%[2]s%[3]s` or `layout: MM%[2]sDD%[2]s%[3]s`", quote(text), match[1], year)
	}
	return 0, f.rejectf(BadTime, "is %s, not a valid time; write it as 2026-03-01T10:00:00Z or state its `layout`", quote(text))
}
