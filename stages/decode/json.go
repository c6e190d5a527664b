package decode

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"shoal/stages/scalar"
)

// The scanner validates a whole document (RFC 8259) in one pass, and fills the cells that the paths lead to.
// Its functions take the index at which something starts and return the index after it, or a negative number:
// ^i for a syntax error at index i, or tooDeep.
const tooDeep = -2 * MaxRecordBytes

// maxRemembered bounds the members remembered for each object.
const maxRemembered = 128

// member is the text that led up to an object member's value in an earlier record, such as `, "amount": `.
// Producers repeat themselves, so one comparison usually does the work of scanning and looking up a key.
type member struct {
	lead   [47]byte
	length uint8
	masks  [2]uint64 // keep the bytes of the lead's first two words
	node   *node
}

// isShortLead compares a lead of up to 16 bytes without a call.
func (m *member) isShortLead(data []byte) bool {
	return len(data) >= 16 && m.length-1 < 16 && (binary.LittleEndian.Uint64(data)^binary.LittleEndian.Uint64(m.lead[:]))&m.masks[0]|(binary.LittleEndian.Uint64(data[8:])^binary.LittleEndian.Uint64(m.lead[8:]))&m.masks[1] == 0
}

type objectMemory struct {
	members []member
	visit   uint64 // the last record in which the node held an object or a list
}

type jsonScanner struct {
	objects []objectMemory // by node
	records uint64
}

var byteOrderMark = []byte("\ufeff")

func (d *Decoder) scanJSON(data []byte) error {
	d.json.records++
	start := 0
	if data[0] != '{' {
		data = bytes.TrimPrefix(data, byteOrderMark)
		if start = skipSpace(data, 0); start == len(data) {
			return ErrSkipped
		}
	}
	var end int
	if data[start] == '{' {
		end = d.object(data, start, d.root, 1)
	} else {
		end = skipValue(data, start, 0)
	}
	if end >= 0 {
		if end = skipSpace(data, end); end < len(data) {
			end = ^end
		}
	}
	switch {
	case end == tooDeep:
		return rejectNesting()
	case end < 0 && ^end >= len(data):
		return rejectf(Malformed, "the JSON is cut off after %d bytes", len(data))
	case end < 0:
		return rejectf(Malformed, "not valid JSON at byte %d: %s", ^end+1, quote(data[^end:]))
	case data[start] == 'n':
		return ErrSkipped
	case data[start] != '{':
		return rejectf(Malformed, "a record must be a JSON object, not %s", quote(data[start:]))
	}
	return nil
}

func rejectNesting() error {
	return rejectf(TooLarge, "the record is nested over the limit of %d deep", MaxDepth)
}

func (d *Decoder) object(data []byte, i int, parent *node, depth int) int {
	memory := &d.json.objects[parent.index]
	i++
	for position := 0; ; position++ {
		if i < len(data) && data[i] == '}' {
			return i + 1
		}
		var n *node
		if members := memory.members; position < len(members) && members[position].isShortLead(data[i:]) {
			n, i = members[position].node, i+int(members[position].length)
		} else if m := memory.recall(position, data[i:]); m != nil {
			n, i = m.node, i+int(m.length)
		} else if next := skipSpace(data, i); next < len(data) && data[next] == '}' {
			return next + 1
		} else if n, i = d.learnMember(data, i, parent, position); i < 0 {
			return i
		}
		if i < len(data) && data[i] <= ' ' {
			i = skipSpace(data, i)
		}
		switch {
		case i >= len(data):
			return ^i
		case n == nil && data[i] == '"':
			i, _ = scanString(data, i)
		case n == nil:
			i = skipValue(data, i, depth)
		case n.children == nil && data[i] == '"':
			start := i
			var kind cellKind
			if i, kind = scanString(data, i); i >= 0 {
				c := &d.cells[n.input]
				if c.text, c.kind = data[start+1:i-1], kind; kind == escaped {
					c.text, c.kind = d.keep(unescape(d.scratch, c.text)), textCell
				}
			}
		case n.children == nil && data[i]-'0' <= 9:
			start := i
			if i = scanNumber(data, i); i >= 0 {
				c := &d.cells[n.input]
				c.text, c.kind = data[start:i], numeralCell
			}
		default:
			i = d.anyValue(data, i, n, depth)
		}
		if i < 0 {
			return i
		}
	}
}

func (o *objectMemory) recall(position int, data []byte) *member {
	if position < len(o.members) {
		if m := &o.members[position]; m.length > 0 && int(m.length) <= len(data) && string(data[:m.length]) == string(m.lead[:m.length]) {
			return m
		}
	}
	return nil
}

// learnMember scans from the end of one member to the value of the next.
func (d *Decoder) learnMember(data []byte, start int, parent *node, position int) (*node, int) {
	i := skipSpace(data, start)
	if position > 0 {
		if i >= len(data) || data[i] != ',' {
			return nil, ^i
		}
		i = skipSpace(data, i+1)
	}
	key, kind, i := scanKey(data, i)
	if i < 0 {
		return nil, i
	}
	if kind == escaped {
		key = d.keep(unescape(d.scratch, key))
	}
	n := parent.children[string(key)]
	memory := &d.json.objects[parent.index]
	if position == len(memory.members) && position < maxRemembered {
		memory.members = append(memory.members, member{})
	}
	if position < len(memory.members) && i-start <= len(member{}.lead) {
		m := &memory.members[position]
		m.node, m.length = n, uint8(copy(m.lead[:], data[start:i]))
		m.masks = [2]uint64{1<<(8*uint(m.length)) - 1, 1<<(8*uint(max(m.length, 8)-8)) - 1}
	}
	return n, i
}

// anyValue reads a value of any kind at a node.
func (d *Decoder) anyValue(data []byte, start int, n *node, depth int) (end int) {
	first := data[start]
	if n.children != nil {
		memory := &d.json.objects[n.index]
		if memory.visit == d.json.records {
			n.forget(d.cells) // as in encoding/json, the last of two equal keys wins outright
		}
		memory.visit = d.json.records
	}
	switch {
	case (first == '{' || first == '[') && depth == MaxDepth:
		return tooDeep
	case first == '{' && n.children != nil:
		end = d.object(data, start, n, depth+1)
	case first == '[' && n.children != nil:
		end = d.array(data, start, n, depth+1)
	default:
		end = skipValue(data, start, depth)
	}
	if end >= 0 && n.input != noInput {
		d.cells[n.input] = d.jsonCell(data[start:end], n.join)
	}
	return end
}

func (d *Decoder) array(data []byte, i int, parent *node, depth int) int {
	index := int64(-1)
	return eachItem(data, i, func(start int) int {
		var digits [20]byte
		index++
		if n := parent.children[string(strconv.AppendInt(digits[:0], index, 10))]; n != nil {
			return d.anyValue(data, start, n, depth)
		}
		return skipValue(data, start, depth)
	})
}

// jsonCell makes a cell of a value that is known to be valid.
func (d *Decoder) jsonCell(value []byte, join string) cell {
	switch value[0] {
	case 'n':
		return cell{}
	case 't':
		return cell{kind: boolCell, bits: 1}
	case 'f':
		return cell{kind: boolCell}
	case '"':
		return cell{kind: textCell, text: d.keep(unescape(d.scratch, value[1:len(value)-1]))}
	case '[':
		if join != "" {
			return d.joinArray(value, join)
		}
		fallthrough
	case '{':
		return cell{kind: nestedCell, text: value}
	default:
		return cell{kind: numeralCell, text: value}
	}
}

func (d *Decoder) joinArray(list []byte, join string) cell {
	var joined cell
	eachItem(list, 0, func(start int) int {
		end := skipValue(list, start, 0)
		joined = d.join(joined, d.jsonCell(list[start:end], ""), join)
		return end
	})
	return joined
}

// join adds an item to a list that is read as one text, for a field with `split`.
func (d *Decoder) join(list, item cell, separator string) cell {
	switch {
	case item.kind == absent || list.kind == nestedCell || len(list.text) > MaxTextBytes:
		return list
	case item.kind == nestedCell:
		return item
	}
	text := d.text(item)
	if list.kind == absent {
		// Room to grow in place, so that a long list is not copied for each item.
		return cell{kind: textCell, text: append(d.reserve(max(256, len(text))), text...)}
	}
	if size := len(list.text) + len(separator) + len(text); size > cap(list.text) {
		list.text = append(d.reserve(2*size), list.text...)
	}
	list.text = append(append(list.text, separator...), text...)
	return list
}

func (d *Decoder) reserve(size int) []byte {
	return d.keep(append(d.scratch, make([]byte, size)...))[:0]
}

// ValueEnd returns the length of the JSON value that text starts with. It is not ok if the value is invalid or cut off.
func ValueEnd(text []byte) (length int, ok bool) {
	end := skipValue(text, 0, 0)
	return end, end >= 0
}

func isJSONNumber(text []byte) bool {
	_, finite := scalar.Number(text)
	return finite && scanNumber(text, 0) == len(text)
}
