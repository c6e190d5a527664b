package userdata

import (
	"encoding/binary"
	"math"
)

// Entries lists users, each with some bytes, in the order added. Adding to it touches far less memory
// than adding to a Table, so events wait here until they are about to be folded.
type Entries []byte

// An entry is the user's length, the value's length, the user and the value.
const entriesHeader = 2 + 4

// LongestEntryUser is the most bytes that an entry's user may have.
const LongestEntryUser = math.MaxUint16

// Add copies in one entry.
func (e *Entries) Add(user, value []byte) {
	dst := binary.LittleEndian.AppendUint16(*e, uint16(len(user)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(value)))
	*e = append(append(dst, user...), value...)
}

// Cut splits off the first entry.
func (e Entries) Cut() (user, value []byte, rest Entries) {
	userEnd := entriesHeader + int(binary.LittleEndian.Uint16(e))
	end := userEnd + int(binary.LittleEndian.Uint32(e[2:]))
	return e[entriesHeader:userEnd], e[userEnd:end], e[end:]
}

// All yields each user and value.
func (e Entries) All(yield func(user, value []byte) bool) {
	for len(e) > 0 {
		var user, value []byte
		user, value, e = e.Cut()
		if !yield(user, value) {
			return
		}
	}
}
