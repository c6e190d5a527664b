package decode

import (
	"encoding/base64"
	"encoding/json"

	"shoal/internal/scalar"
)

// decimalCell holds a big-endian two's complement integer divided by 10^scale.
func (c *cells) decimalCell(unscaled []byte, scale int) cell {
	return cell{kind: numeralCell, text: c.keep(scalar.AppendDecimal(c.scratch, unscaled, scale))}
}

func (c *cells) base64Decimal(text []byte, scale int) (cell, bool) {
	unscaled, err := base64.StdEncoding.AppendDecode(c.scratch, text)
	if err != nil {
		return cell{}, false
	}
	return c.decimalCell(c.keep(unscaled), scale), true
}

// isEncodedDecimal reports whether a field's `scale` applies. Only JSON puts bytes in text.
func (d *Decoder) isEncodedDecimal(f *field, c cell) bool {
	return f.described.Scale != nil && (c.kind == bytesCell || c.isText() && d.cells.origin == fromJSON)
}

func (d *Decoder) encodedDecimal(f *field, c cell) (float64, error) {
	scale := *f.described.Scale
	var decimal cell
	if c.kind == bytesCell {
		decimal = d.cells.decimalCell(c.text, scale)
	} else {
		var isBase64 bool
		decimal, isBase64 = d.cells.base64Decimal(c.text, scale)
		switch plain, isPlain := scalar.Number(c.text); {
		case isPlain && isBase64:
			return 0, f.rejectf(BadValue, "is %s, which is both a plain number and a base64 decimal; remove `scale` if "+
				"the connector's decimal.handling.mode is string, or else have it send its schemas", quote(c.text))
		case isPlain:
			return plain, nil
		}
	}
	if n, ok := decimal.number(0); ok {
		return n, nil
	}
	return 0, f.rejectf(BadValue, "is %s, not a base64 decimal", quote(c.text))
}

// variableDecimal reads the JSON object that Debezium writes for a column with no fixed scale.
func (d *Decoder) variableDecimal(object []byte) (float64, bool) {
	var variable struct {
		Scale *int
		Value []byte
	}
	if json.Unmarshal(object, &variable) != nil || variable.Scale == nil {
		return 0, false
	}
	decimal := d.cells.decimalCell(variable.Value, *variable.Scale)
	return decimal.number(0)
}
