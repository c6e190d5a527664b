package decode

import (
	"math"
	"strconv"
	"time"

	"shoal/internal/scalar"
)

// cellKind is what a format found at a path.
type cellKind uint8

// The kinds up to numeralCell have their value in cell.text, and the later ones in cell.bits.
const (
	absent      cellKind = iota
	asciiCell            // text that is known to be valid
	textCell             // text that may not be valid UTF-8
	bytesCell            // binary data
	nestedCell           // an object or a list, where one value was expected
	numeralCell          // a number as written in JSON
	listCell             // the values that a path took from a list
	integerCell
	unsignedCell
	floatCell
	boolCell
	instantCell // microseconds since the epoch
	wallCell    // the same, for a date or a time with no zone
)

type cell struct {
	text []byte
	bits uint64
	kind cellKind
}

func (c *cell) isText() bool { return c.kind == asciiCell || c.kind == textCell }

func (c *cell) isEmpty() bool { return c.kind == absent || c.kind <= bytesCell && len(c.text) == 0 }

// origin is the kind of input that filled the cells.
type origin uint8

const (
	fromBinary origin = iota
	fromJSON          // whose decimals may be in base64
	fromTable
)

// cells holds what was found in one record. It is all that a format writes to.
type cells struct {
	at      []cell
	copies  []cellCopy
	items   []listItem
	scratch []byte
	origin  origin
	// fault is the first thing that was wrong with a value, in a record that could still be scanned to its end.
	fault error
	// json reads JSON records, and JSON that is inside a text of any format.
	json jsonScanner
}

func newCells(t *tree) *cells {
	c := &cells{at: make([]cell, t.cells), copies: t.copies}
	c.json = jsonScanner{cells: c, objects: make([]objectMemory, t.nodes)}
	return c
}

func (c *cells) reset() {
	for i := range c.at {
		c.at[i].kind = absent
	}
	c.items = c.items[:0]
	c.scratch = c.scratch[:0]
	c.origin = fromBinary
	c.fault = nil
	c.json.generation++
}

// forget empties the cells at and under a node.
func (c *cells) forget(n *node) {
	for _, i := range n.filled {
		c.at[i].kind = absent
	}
}

func (c *cells) fail(err error) {
	if c.fault == nil {
		c.fault = err
	}
}

// finish serves the paths that lead to the same place as another.
func (c *cells) finish() error {
	for _, shared := range c.copies {
		if c.at[shared.from].kind != absent {
			c.at[shared.to] = c.at[shared.from]
		}
	}
	return c.fault
}

// put stores the single value that a format found at a node. If paths go on into a text, it is read as JSON.
func (c *cells) put(n *node, value cell) {
	if n.isInput() {
		c.at[n.input] = value
	}
	if !n.isLeaf && (value.isText() || value.kind == bytesCell) {
		c.json.embedded(value.text, n)
	}
}

// putNested notes that a node holds an object or, if isList, a list.
func (c *cells) putNested(n *node, isList bool, text []byte) {
	if n.isInput() && (!isList || !n.takesList) {
		c.at[n.input] = cell{kind: nestedCell, text: text}
	}
}

// keep adopts the scratch buffer after something was appended to it, and returns what was appended.
func (c *cells) keep(grown []byte) []byte {
	start := len(c.scratch)
	c.scratch = grown
	return grown[start:len(grown):len(grown)]
}

// spell returns any single value as text.
func (c *cells) spell(value cell) []byte {
	n := int64(value.bits)
	switch value.kind {
	case integerCell:
		return c.keep(strconv.AppendInt(c.scratch, n, 10))
	case unsignedCell:
		return c.keep(strconv.AppendUint(c.scratch, value.bits, 10))
	case floatCell:
		return c.keep(scalar.AppendNumber(c.scratch, math.Float64frombits(value.bits)))
	case boolCell:
		return c.keep(strconv.AppendBool(c.scratch, n != 0))
	case instantCell:
		return c.keep(time.UnixMicro(n).UTC().AppendFormat(c.scratch, time.RFC3339Nano))
	case wallCell:
		return c.keep(scalar.AppendWall(c.scratch, n))
	case absent, listCell:
		return nil
	default:
		return value.text
	}
}

func numberCell(n float64) cell { return cell{kind: floatCell, bits: math.Float64bits(n)} }

// float32Cell takes the shortest decimal that stands for the float, so that 0.1 is the 0.1 of JSON.
func float32Cell(bits uint32) cell {
	var digits [32]byte
	n := float64(math.Float32frombits(bits))
	if shortest, ok := scalar.Number(strconv.AppendFloat(digits[:0], n, 'g', -1, 32)); ok {
		n = shortest
	}
	return numberCell(n)
}

// timeUnit is how a declared type counts time.
type timeUnit struct {
	kind cellKind
	// micros is the length of one unit. It is negative for the number of units in one microsecond.
	micros int64
}

func (u timeUnit) cell(count int64) cell {
	kind, bits := u.scale(count)
	return cell{kind: kind, bits: bits}
}

// scale turns a count into microseconds. One beyond every calendar, such as PostgreSQL's infinity, is no time.
func (u timeUnit) scale(count int64) (cellKind, uint64) {
	const limit = 1 << 58
	switch {
	case u.micros < 0 && !isInfinity(count):
		return u.kind, uint64(count / -u.micros)
	case math.Abs(float64(count)*float64(u.micros)) > limit:
		return absent, 0
	}
	return u.kind, uint64(count * u.micros)
}

// isInfinity spots the counts near either end of an int64 that Debezium writes for an infinite time.
func isInfinity(count int64) bool {
	const nearEnd = 9_223_372_036_000_000_000
	return count > nearEnd || count < -nearEnd
}
