package decode

import (
	"bytes"

	"shoal/internal/scalar"
)

// jsonFormat is one JSON object in each record, bare or after a Schema Registry id.
type jsonFormat struct{ root *node }

func newJSONFormat(s *Source) (format, error) { return jsonFormat{s.root}, nil }

func (jsonFormat) checkTopic(bool) error { return nil }

func (f jsonFormat) newScanner(into *cells, _ *schemaFinder) scanner {
	return &jsonValueScanner{json: &into.json, root: f.root}
}

type jsonValueScanner struct {
	json *jsonScanner
	root *node
}

func (s *jsonValueScanner) scan(value, schemaHeader []byte) error {
	if value[0] <= guidFrame && schemaHeader == nil {
		if _, payload, ok := cutFrame(value); ok {
			value = payload
		}
	}
	return s.json.record(value, s.root)
}

// jsonScanner validates a whole document (RFC 8259) in one pass, and fills the cells that the paths lead to.
// Its methods take the index at which something starts and return the index after it, or a negative number:
// ^i for a syntax error at index i, or tooDeep.
type jsonScanner struct {
	cells      *cells
	objects    []objectMemory // by node
	generation uint64         // counts the records
}

const tooDeep = -2 * MaxRecordBytes

var byteOrderMark = []byte("\ufeff")

// record scans a whole record, which must be an object.
func (s *jsonScanner) record(data []byte, root *node) error {
	s.cells.origin = fromJSON
	start := 0
	if len(data) == 0 || data[0] != '{' {
		data = bytes.TrimPrefix(data, byteOrderMark)
		start = skipSpace(data, 0)
		if start == len(data) {
			return ErrSkipped
		}
	}
	var end int
	if data[start] == '{' {
		end = s.object(data, start, root, 1)
	} else {
		end = skipValue(data, start, 0)
	}
	if end >= 0 && end < len(data) {
		end = skipSpace(data, end)
		if end < len(data) {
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
		return errTombstone
	case data[start] != '{':
		return rejectf(Malformed, "a record must be a JSON object, not %s", quote(data[start:]))
	}
	return nil
}

// embedded scans a text into which paths go on, if it is a JSON object or list.
func (s *jsonScanner) embedded(text []byte, n *node) {
	text = scalar.Trim(text)
	isObject := len(text) > 0 && text[0] == '{' && n.children != nil
	isList := len(text) > 0 && text[0] == '[' && n.list != nil
	switch {
	case !isObject && !isList:
	case skipValue(text, 0, 0) == len(text):
		whole := cell{kind: textCell, text: text}
		s.cells.forget(n)
		s.value(text, 0, n, 0)
		if n.isInput() && (isObject || !n.takesList) {
			s.cells.at[n.input] = whole
		}
	case isObject || !n.takesList: // a field with `split` may hold any text
		s.cells.fail(rejectf(Malformed, "a path leads into the text %s, which is not valid JSON", quote(text)))
	}
}

// visited reports whether this record has had a null, an object or a list at a node.
func (s *jsonScanner) visited(n *node) bool { return s.objects[n.index].visit == s.generation }

func (s *jsonScanner) object(data []byte, i int, parent *node, depth int) int {
	memory, at := &s.objects[parent.index], s.cells.at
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
		} else {
			n, i = s.learnMember(data, i, parent, position)
			if i < 0 {
				return i
			}
		}
		if i < len(data) && data[i] <= ' ' {
			i = skipSpace(data, i)
		}
		start := i
		switch {
		case i >= len(data):
			return ^i
		case n == nil && data[i] == '"':
			i, _ = scanString(data, i)
		case n == nil:
			i = skipValue(data, i, depth)
		case n.isLeaf && data[i] == '"':
			var kind cellKind
			i, kind = scanString(data, i)
			if i < 0 {
				return i
			}
			c := &at[n.input]
			c.text, c.kind = data[start+1:i-1], kind
			if kind == escaped {
				c.text, c.kind = s.unescape(c.text), textCell
			}
		case n.isLeaf && data[i]-'0' <= 9:
			i = scanNumber(data, i)
			if i < 0 {
				return i
			}
			c := &at[n.input]
			c.text, c.kind = data[start:i], numeralCell
		default:
			i = s.value(data, i, n, depth)
		}
		if i < 0 {
			return i
		}
	}
}

// value reads a value of any kind at a node.
func (s *jsonScanner) value(data []byte, start int, n *node, depth int) (end int) {
	if s.visited(n) {
		s.cells.forget(n) // as in encoding/json, the last of two equal keys wins outright
	}
	s.objects[n.index].visit = s.generation
	first := data[start]
	isNested := first == '{' || first == '['
	switch {
	case isNested && depth == MaxDepth:
		return tooDeep
	case first == '{' && n.children != nil:
		end = s.object(data, start, n, depth+1)
	case first == '[' && n.list != nil:
		end = s.array(data, start, n.list, depth+1)
	default:
		end = skipValue(data, start, depth)
	}
	switch {
	case end < 0:
	case isNested:
		s.cells.putNested(n, first == '[', data[start:end])
	default:
		s.cells.put(n, s.single(data[start:end]))
	}
	return end
}

func (s *jsonScanner) array(data []byte, i int, l *list, depth int) int {
	return eachItem(data, i, func(start int) int {
		s.cells.beginEntry(l)
		end := s.value(data, start, l.item, depth)
		s.cells.endEntry(l)
		return end
	})
}

// single makes a cell of a valid value that is no object or list.
func (s *jsonScanner) single(value []byte) cell {
	switch value[0] {
	case 'n':
		return cell{}
	case 't':
		return cell{kind: boolCell, bits: 1}
	case 'f':
		return cell{kind: boolCell}
	case '"':
		return cell{kind: textCell, text: s.unescape(value[1 : len(value)-1])}
	default:
		return cell{kind: numeralCell, text: value}
	}
}

func (s *jsonScanner) unescape(text []byte) []byte {
	return s.cells.keep(unescape(s.cells.scratch, text))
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
