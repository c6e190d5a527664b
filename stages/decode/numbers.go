package decode

import (
	"math"
	"unicode/utf8"

	"shoal/internal/scalar"
)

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

func (d *Decoder) toNumber(f *field, c cell) (float64, error) {
	if d.isEncodedDecimal(f, c) {
		return d.encodedDecimal(f, c)
	}
	notation := d.notation
	notation.PlainFirst = notation.PlainFirst || f.lookup != nil
	if n, ok := c.number(notation.firstMark()); ok {
		return n, nil
	}
	text := d.cells.spell(c)
	amount := scalar.CutAmount(text)
	n, ok := notation.value(amount)
	switch stated := d.notation.Currencies[f.name]; {
	case !ok:
		return 0, d.rejectNumber(f, c, amount)
	case len(amount.Currency) == 0 || scalar.View(amount.Currency) == stated:
		return n, nil
	case stated == "":
		return 0, f.rejectf(BadValue, "is %s; state the field's `currency: %q`, so that no other is added to it",
			quote(text), amount.Currency)
	default:
		return 0, f.rejectf(BadValue, "is %s, but its currency is %s; currencies cannot be added together",
			quote(text), stated)
	}
}

func (d *Decoder) rejectNumber(f *field, c cell, amount scalar.Amount) error {
	text, remedy := d.cells.spell(c), ""
	_, withComma := amount.Value(',')
	_, withPoint := amount.Value('.')
	_, isDuration := scalar.Duration(text)
	switch {
	case !utf8.Valid(text) && c.isText():
		return f.rejectEncoding(text)
	case withComma && withPoint:
		remedy = "; state `decimal: \",\"` in the source if its decimal mark is a comma, or else `decimal: \".\"`"
	case withComma:
		remedy = "; state `decimal: \",\"` in the source"
	case withPoint:
		remedy = "; state `decimal: \".\"` in the source"
	case isDuration:
		remedy = "; for a length of time, give the field `type: duration`"
	case d.source.described.Envelope != "" && c.kind != numeralCell:
		remedy = "; for a base64 decimal, state the field's `scale`"
	}
	return f.rejectf(BadValue, "is %s, not a finite number%s", quote(text), remedy)
}

func (d *Decoder) toDuration(f *field, c cell) (float64, error) {
	if seconds, ok := c.number(d.decimal); ok {
		return seconds, nil
	}
	text := d.cells.spell(c)
	if seconds, ok := scalar.Duration(text); ok {
		return seconds, nil
	}
	return 0, f.rejectf(BadValue, "is %s, not a length of time such as 00:54:40, PT54M40S or 3280", quote(text))
}
