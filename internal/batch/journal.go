package batch

import "encoding/binary"

// journal holds users' packed events in the order of the files. It grows by blocks, so it is never copied.
type journal [][]byte

// An entry is the user's length, the event's length, the user and the event.
const entryHeader = 2 + 4

func appendEntry(dst, user, event []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint16(dst, uint16(len(user))), uint32(len(event)))
	return append(append(dst, user...), event...)
}

func cutEntry(entries []byte) (user, event, rest []byte) {
	userEnd := entryHeader + int(binary.LittleEndian.Uint16(entries))
	end := userEnd + int(binary.LittleEndian.Uint32(entries[2:]))
	return entries[entryHeader:userEnd], entries[userEnd:end], entries[end:]
}

func (j *journal) add(entries []byte) {
	const largestBlock = 128 << 10
	n, room := len(*j), 0
	if n > 0 {
		last := &(*j)[n-1]
		if room = cap(*last); len(*last)+len(entries) <= room {
			*last = append(*last, entries...)
			return
		}
	}
	*j = append(*j, append(make([]byte, 0, max(len(entries), min(2*room, largestBlock))), entries...))
}

func (j journal) all(yield func(user, event []byte) bool) {
	for _, rest := range j {
		for len(rest) > 0 {
			var user, event []byte
			if user, event, rest = cutEntry(rest); !yield(user, event) {
				return
			}
		}
	}
}
