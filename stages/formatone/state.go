package formatone

import (
	"cmp"
	"math"
	"math/bits"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
)

// appendState converts a row's aggregates, which were stored as:
//
//	the latest activity, from which all other times are measured
//	for each group, its buckets: `by`, period, a bit for each slot that is not blank, those slots
//	the winning version of each id, none of which is in the buckets
func (c *Converter) appendState(dst, state []byte) ([]byte, error) {
	if len(state) == 0 {
		return dst, nil
	}
	if err := c.row.Load(nil); err != nil {
		return nil, err
	}
	r := wire.NewReader(state)
	var origin int64
	if r.Byte() != 0 {
		origin = readSpan(&r)
		c.row.RestoreLast(origin)
	}
	for group := range c.shapes {
		c.restoreGroup(&r, group, origin)
	}
	if err := c.restoreVersions(&r, origin); err != nil {
		return nil, err
	}
	if r.Len() > 0 {
		r.Fail()
	}
	dst, err := c.row.Append(dst)
	return dst, cmp.Or(r.Err(), err)
}

func (c *Converter) restoreGroup(r *wire.Reader, group int, origin int64) {
	shape, slots := c.shapes[group], 0
	for _, cell := range shape.Cells {
		slots += bits.OnesCount8(uint8(cell))
	}
	var key string
	var period int32
	for range r.Count() {
		if shape.Keyed {
			key = cmp.Or(wire.String(r.Bytes()), key) // a repeated key is left out
		}
		if shape.Windowed {
			period += int32(r.Int())
		}
		filled := r.Take((slots + 7) / 8)
		if r.Err() != nil || shape.Keyed && key == "" {
			r.Fail()
			return
		}
		c.readCells(r, shape.Cells, filled, origin)
		c.row.RestoreBucket(group, key, period, c.values)
	}
}

// readCells reads a bucket, which had a slot for each field of each cell.
func (c *Converter) readCells(r *wire.Reader, cells []aggregate.CellShape, filled []byte, origin int64) {
	c.values = c.values[:0]
	slot := 0
	for _, cell := range cells {
		var value aggregate.CellValue
		for fields := cell; fields != 0; fields &= fields - 1 {
			if filled[slot/8]&(1<<(slot%8)) != 0 {
				readField(r, &value, fields&-fields, origin)
			}
			slot++
		}
		c.values = append(c.values, value)
	}
}

func readField(r *wire.Reader, value *aggregate.CellValue, field aggregate.CellShape, origin int64) {
	value.Filled = true
	switch field {
	case aggregate.HasCount:
		value.Number = float64(r.Uint())
	case aggregate.HasSum:
		value.Number = readNumber(r, 1)
	case aggregate.HasTime:
		value.Time = origin - readSpan(r)
	case aggregate.HasNumber:
		value.Number = readNumber(r, 10_000)
	case aggregate.HasText:
		value.Text = wire.String(r.Bytes())
	}
}

func (c *Converter) restoreVersions(r *wire.Reader, origin int64) (err error) {
	count := r.Count()
	latest, ahead := origin, *r
	for range count {
		if old := aggregate.Event(ahead.Bytes()); c.plan.Valid(old) {
			latest = max(latest, old.Time())
		}
	}
	for range count {
		c.event, err = c.appendEvent(c.event[:0], r.Bytes(), latest)
		if err != nil {
			return err
		}
		if err := c.row.Fold(c.event); err != nil {
			return err
		}
	}
	return nil
}

// readNumber reads a float's own bits, or else ten-thousandths, which it divides by scale.
func readNumber(r *wire.Reader, scale float64) float64 {
	tagged := r.Uint()
	if tagged&3 == 3 {
		return math.Float64frombits(r.Fixed())
	}
	return float64(wire.Unzigzag(tagged>>2)*[...]int64{10_000, 100, 1}[tagged&3]) / scale
}

func readSpan(r *wire.Reader) int64 {
	tagged := r.Uint()
	return wire.Unzigzag(tagged>>2) * [...]int64{aggregate.Day, 1_000_000, 1000, 1}[tagged&3]
}
