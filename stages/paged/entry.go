package paged

import (
	"encoding/binary"

	"shoal/internal/wire"
)

// An entry is a key and then a value, each after its length. A shared key is instead its number, in two bytes with
// the top bit set. A length is one byte, or longLength and then four.
const (
	sharedBit  = 0x80
	longLength = 0x7f
)

// entry is a parsed entry, with the place where the next one starts.
type entry struct {
	number int // of a shared key, or unshared
	key    []byte
	value  []byte
	end    int
}

func appendEntry(dst []byte, number int, key string, value []byte) []byte {
	if number == unshared {
		dst = appendField(dst, wire.View(key))
	} else {
		dst = append(dst, sharedBit|byte(number>>8), byte(number))
	}
	return appendField(dst, value)
}

func appendField(dst, field []byte) []byte {
	if len(field) < longLength {
		return append(append(dst, byte(len(field))), field...)
	}
	dst = binary.LittleEndian.AppendUint32(append(dst, longLength), uint32(len(field)))
	return append(dst, field...)
}

// cutField returns the field that starts at a place, and where it ends. That is past the data if it is damaged.
func cutField(data []byte, at int) (field []byte, end int) {
	if at >= len(data) {
		return nil, len(data) + 1
	}
	start, length := at+1, int(data[at])
	if length == longLength && start+4 <= len(data) {
		start, length = start+4, int(binary.LittleEndian.Uint32(data[start:]))
	}
	end = start + length
	if end > len(data) {
		return nil, end
	}
	return data[start:end:end], end
}

// cut parses the entry that starts at a place. A damaged one is an error, and ends the page.
func (p *Pages) cut(data []byte, at int) entry {
	e := entry{number: unshared}
	if data[at] >= sharedBit && at+2 <= len(data) {
		e.number = int(binary.BigEndian.Uint16(data[at:]) &^ (sharedBit << 8))
		at += 2
	} else {
		e.key, at = cutField(data, at)
	}
	e.value, e.end = cutField(data, at)
	if e.end > len(data) {
		p.Fail(wire.ErrCorrupt)
		e.end = len(data)
	}
	return e
}

func (p *Pages) keyOf(e entry) string {
	if e.number != unshared {
		return p.sharedKey(e.number)
	}
	return wire.String(e.key)
}

// search returns the entry for a key, which may have been stored before it had a number, and where that starts.
// If there is none, it returns an empty one at the end.
func (p *Pages) search(data []byte, number int, key string) (start int, found entry) {
	for start < len(data) {
		start = skipOthers(data, start, number, key)
		if start == len(data) {
			break
		}
		e := p.cut(data, start)
		if e.number == unshared && string(e.key) == key || e.number != unshared && e.number == number {
			return start, e
		}
		start = e.end
	}
	return len(data), entry{end: len(data)}
}

// skipOthers passes over the entries that are plainly not the key's, and stops at any that needs a closer look.
func skipOthers(data []byte, at, number int, key string) int {
	wanted := sharedBit<<8 | number
	for at+2 < len(data) {
		first := int(data[at])
		lengthAt := at + 2
		if first >= sharedBit {
			if first<<8|int(data[at+1]) == wanted {
				break
			}
		} else {
			lengthAt = at + 1 + first
			// Ids tend to differ at the end.
			if first == longLength || lengthAt >= len(data) || first == len(key) && data[lengthAt-1] == key[first-1] {
				break
			}
		}
		length := int(data[lengthAt])
		if length >= longLength || lengthAt+1+length > len(data) {
			break
		}
		at = lengthAt + 1 + length
	}
	return at
}
