package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"shoal/stages/scalar"
)

// envelope locates the parts of a Debezium change event. With n paths, cells 0 to n-1
// come from the row after the change and the next n from the row before it.
type envelope struct {
	op, schema, payload int
}

// inEnvelope reports whether a path leads into the change event itself, and not into its row.
func inEnvelope(path string) bool {
	return strings.HasPrefix(path, "$.") || strings.HasPrefix(path, "source.") || slices.Contains([]string{"ts_ms", "ts_us", "ts_ns"}, path)
}

func rowPath(path string) string {
	return strings.TrimPrefix(strings.TrimPrefix(path, "payload."), "after.")
}

func (s *Source) growEnvelope() {
	n := len(s.paths)
	s.envelope, s.inputs = &envelope{op: 2 * n, schema: 2*n + 1, payload: 2*n + 2}, 2*n+3
	s.descend(s.root, "schema").input, s.descend(s.root, "payload").input = s.envelope.schema, s.envelope.payload
	for _, event := range []*node{s.root, s.descend(s.root, "payload")} {
		for i, path := range s.paths {
			if inEnvelope(path) {
				s.graft(event, path, i)
				continue
			}
			s.graft(s.descend(event, "after"), rowPath(path), i)
			s.graft(s.descend(event, "before"), rowPath(path), n+i)
		}
		if op := s.descend(event, "op"); op.isInput() {
			s.envelope.op = op.input // a field reads it too
		} else {
			op.input = s.envelope.op
		}
	}
}

// unwrap finishes a record, choosing the row if it is a change event.
func (d *Decoder) unwrap(latest int64) (*Record, error) {
	if d.envelope == nil {
		return d.finish(false, latest)
	}
	op := d.cells[d.envelope.op]
	if op.kind == absent {
		if d.json.records > 0 && d.cells[d.envelope.payload].kind == absent && d.json.objects[d.root.child("payload").index].visit == d.json.records {
			return nil, ErrSkipped // a tombstone, which some converters write as {"schema": null, "payload": null}
		}
		return nil, rejectf(Malformed, "the record has no `op`, so it is not a Debezium change event; remove `envelope` if the connector unwraps them")
	}
	switch text := d.text(op); scalar.View(text) {
	case "c", "r", "u":
		return d.finish(false, latest)
	case "d":
		return d.deletion(latest)
	case "t":
		return nil, rejectf(BadValue, "the table was truncated, which names no rows to remove; rebuild with `shoal replay`")
	default:
		return nil, rejectf(BadValue, "op is %s, not one of c, r, u, d", quote(text))
	}
}

func (d *Decoder) deletion(latest int64) (*Record, error) {
	for i, path := range d.paths {
		if !inEnvelope(path) {
			d.cells[i] = d.cells[len(d.paths)+i]
		}
	}
	record, err := d.finish(true, latest)
	if reject := (*Reject)(nil); err != nil && errors.As(err, &reject) && (reject.Cause == NoUser || reject.Cause == MissingField) {
		reject.Detail += "; a delete must carry the whole old row (in PostgreSQL, REPLICA IDENTITY FULL)"
	}
	return record, err
}

// connectDate reads a small count as days, which is how Kafka Connect writes a date.
func connectDate(c cell) cell {
	if c.kind == numeralCell || c.kind == integerCell {
		if days, _ := c.number(0); math.Abs(days) < 3e6 {
			return cell{kind: wallCell, bits: uint64(int64(days) * scalar.Day)}
		}
	}
	return c
}

// connectSchema remembers the decimal scales in the last schema that came with a record.
type connectSchema struct {
	text   []byte
	scales map[string]int
}

func (s *connectSchema) update(text []byte) {
	if bytes.Equal(text, s.text) {
		return
	}
	type schema struct {
		Field      string
		Fields     []schema
		Parameters struct{ Scale json.Number }
	}
	var event schema
	_ = json.Unmarshal(text, &event) // the parts that fit are enough
	s.text, s.scales = bytes.Clone(text), map[string]int{}
	for _, row := range event.Fields {
		for _, column := range row.Fields {
			if scale, err := strconv.Atoi(string(column.Parameters.Scale)); err == nil && row.Field == "after" {
				s.scales[column.Field] = scale
			}
		}
	}
}

// decimalScale reports whether a cell holds a decimal as the bytes of an integer, and its number of places.
func (d *Decoder) decimalScale(f *field, c cell) (scale int, ok bool) {
	if c.kind > nestedCell || d.tabular {
		return 0, false
	}
	if d.envelope != nil && d.cells[d.envelope.schema].kind == nestedCell {
		d.connect.update(d.cells[d.envelope.schema].text)
		if scale, ok = d.connect.scales[rowPath(f.described.From)]; ok {
			return scale, true
		}
	}
	if f.described.Scale != nil {
		return *f.described.Scale, true
	}
	return 0, c.kind == nestedCell
}

func (d *Decoder) encodedDecimal(f *field, c cell, scale int) (float64, error) {
	var err error
	unscaled := c.text
	if c.kind == nestedCell { // a column with no fixed scale
		var variable struct {
			Scale int
			Value []byte
		}
		err = json.Unmarshal(c.text, &variable)
		unscaled, scale = variable.Value, variable.Scale
	} else if c.kind != bytesCell {
		unscaled, err = base64.StdEncoding.AppendDecode(d.scratch, c.text)
		unscaled = d.keep(unscaled)
	}
	if n, ok := scalar.Number(d.keep(AppendDecimal(d.scratch, unscaled, scale))); ok && err == nil {
		return n, nil
	}
	return 0, f.rejectf(BadValue, "is %s, not a base64 decimal", quote(c.text))
}

// AppendDecimal writes a big-endian two's complement integer divided by 10^scale, as Avro, Parquet and Kafka Connect
// store a decimal. It writes "invalid" for what cannot be one.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	const maxBytes, maxScale = 64, 200
	if len(unscaled) == 0 || len(unscaled) > maxBytes || max(scale, -scale) > maxScale {
		return append(dst, "invalid"...)
	}
	start := len(dst)
	if len(unscaled) <= 8 {
		n := int64(int8(unscaled[0]))
		for _, b := range unscaled[1:] {
			n = n<<8 | int64(b)
		}
		dst = strconv.AppendInt(dst, n, 10)
	} else {
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		dst = n.Append(dst, 10)
	}
	if dst[start] == '-' {
		start++
	}
	for ; scale < 0; scale++ {
		dst = append(dst, '0')
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	if scale > 0 {
		dst = slices.Insert(dst, len(dst)-scale, '.')
	}
	return dst
}
