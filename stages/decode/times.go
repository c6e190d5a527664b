package decode

import (
	"regexp"
	"strings"
	"time"

	"shoal/internal/scalar"
)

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

func (d *Decoder) toTime(f *field, c cell) (float64, error) {
	zone := d.source.zone
	if f.layout == nil && d.source.described.Envelope != "" {
		var err error
		if c, err = undeclaredTime(f, c); err != nil {
			return 0, err
		}
	}
	if f.layout == nil || c.kind >= instantCell {
		if at, ok := c.time(zone); ok {
			return float64(at), nil
		}
	}
	text := d.cells.spell(c)
	if f.layout != nil {
		if at, ok := f.layout.Time(text); ok {
			return float64(at), nil
		}
		return 0, f.rejectf(BadTime, "is %s, which does not fit its `layout`", quote(text))
	}
	if at, ok := scalar.Time(text, zone); ok && !c.isText() {
		return float64(at), nil
	}
	if at, ok := d.notation.DateOrder.Time(text, zone); ok {
		return float64(at), nil
	}
	return 0, f.rejectSpelling(text, d.notation.DateOrder)
}

var dayAndMonth = regexp.MustCompile(`^[0-9]{1,2}([/.-])[0-9]{1,2}[/.-]([0-9]{2})([0-9]{2})?`)

func (f *field) rejectSpelling(text []byte, order scalar.DateOrder) error {
	match := dayAndMonth.FindSubmatch(text)
	if match == nil || order != scalar.UnknownOrder && len(match[3]) > 0 {
		return f.rejectf(BadTime, "is %s, not a valid time; write it as 2026-03-01T10:00:00Z or state its `layout`",
			quote(text))
	}
	year := strings.Repeat("Y", len(match[2])+len(match[3]))
	return f.rejectf(BadTime, "is %s, whose order of day and month is ambiguous; "+
		"state `layout: DD%[2]sMM%[2]s%[3]s` or `layout: MM%[2]sDD%[2]s%[3]s`", quote(text), match[1], year)
}
