package decode

import "encoding/binary"

// maxRemembered bounds the members remembered for each object.
const maxRemembered = 128

// objectMemory is what the scanner keeps about the objects at one node.
type objectMemory struct {
	members []member
	visit   uint64 // the last record in which the node held anything but a plain text or number
}

// member is the text that led up to an object member's value in an earlier record, such as `, "amount": `.
// Producers repeat themselves, so one comparison usually does the work of scanning and looking up a key.
type member struct {
	lead   [47]byte
	length uint8
	words  [2]uint64 // the start of the lead
	masks  [2]uint64 // keep the bytes of the words that are in the lead
	node   *node
}

// isShortLead compares a lead of up to 16 bytes without a call.
func (m *member) isShortLead(data []byte) bool {
	return len(data) >= 16 && m.length-1 < 16 &&
		(binary.LittleEndian.Uint64(data)^m.words[0])&m.masks[0] == 0 &&
		(binary.LittleEndian.Uint64(data[8:])^m.words[1])&m.masks[1] == 0
}

func (m *member) set(lead []byte, n *node) {
	m.node = n
	m.length = uint8(copy(m.lead[:], lead))
	m.words = [2]uint64{binary.LittleEndian.Uint64(m.lead[:]), binary.LittleEndian.Uint64(m.lead[8:])}
	m.masks = [2]uint64{1<<(8*uint(m.length)) - 1, 1<<(8*uint(max(m.length, 8)-8)) - 1}
}

func (o *objectMemory) recall(position int, data []byte) *member {
	if position >= len(o.members) {
		return nil
	}
	m := &o.members[position]
	if m.length > 0 && int(m.length) <= len(data) && string(data[:m.length]) == string(m.lead[:m.length]) {
		return m
	}
	return nil
}

// learnMember scans from the end of one member to the value of the next.
func (s *jsonScanner) learnMember(data []byte, start int, parent *node, position int) (*node, int) {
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
		key = s.unescape(key)
	}
	n := parent.children[string(key)]
	memory := &s.objects[parent.index]
	if position == len(memory.members) && position < maxRemembered {
		memory.members = append(memory.members, member{})
	}
	if position < len(memory.members) && i-start <= len(member{}.lead) {
		memory.members[position].set(data[start:i], n)
	}
	return n, i
}
