package userdata

import (
	"encoding/binary"
	"slices"
)

// arena holds a Table's entries in chunks, so that growing copies nothing and leaves no garbage.
// A position is a chunk's number and then a place in it.
type arena struct {
	chunks, spare [][]byte
	size          int
}

const (
	chunkBits = 16
	chunkSize = 1 << chunkBits
)

// entry is the rest of a chunk, from an entry on: key length, value length, room for the value, key, value.
type entry []byte

const (
	entryHeader = 12
	replaced    = 1<<32 - 1 // in place of a value's length
)

func (e entry) keyLength() int { return int(binary.LittleEndian.Uint32(e)) }
func (e entry) length() int    { return int(binary.LittleEndian.Uint32(e[4:])) }
func (e entry) room() int      { return int(binary.LittleEndian.Uint32(e[8:])) }
func (e entry) span() int      { return entryHeader + e.keyLength() + e.room() }
func (e entry) key() []byte    { return e[entryHeader : entryHeader+e.keyLength()] }

func (e entry) setLength(length int) { binary.LittleEndian.PutUint32(e[4:], uint32(length)) }

func (e entry) value() []byte {
	start := entryHeader + e.keyLength()
	end := start + e.length()
	return e[start:end:end]
}

func (a *arena) at(position uint64) entry { return a.chunks[position>>chunkBits][position%chunkSize:] }

// add returns a new entry with a zeroed value, and its position. One larger than a chunk has a chunk to itself.
func (a *arena) add(key []byte, length, room int) (entry, uint64) {
	span := entryHeader + len(key) + room
	if len(a.chunks) == 0 || len(a.chunks[len(a.chunks)-1])+span > chunkSize {
		a.chunks = append(a.chunks, a.newChunk())
	}
	number := len(a.chunks) - 1
	start := len(a.chunks[number])
	a.chunks[number] = slices.Grow(a.chunks[number], span)[:start+span]
	a.size += span

	e := entry(a.chunks[number][start:])
	binary.LittleEndian.PutUint32(e, uint32(len(key)))
	binary.LittleEndian.PutUint32(e[8:], uint32(room))
	e.setLength(length)
	copy(e.key(), key)
	clear(e.value())
	return e, uint64(number<<chunkBits | start)
}

func (a *arena) newChunk() []byte {
	if last := len(a.spare) - 1; last >= 0 {
		chunk := a.spare[last]
		a.spare = a.spare[:last]
		return chunk[:0]
	}
	if len(a.chunks) == 0 {
		return nil // it grows as it fills, so a small table stays small
	}
	return make([]byte, 0, chunkSize)
}

func (a *arena) reset() {
	a.spare = append(a.spare, a.chunks...)
	a.chunks = a.chunks[:0]
	a.size = 0
}

// all yields the entries that have not been replaced, oldest first.
func (a *arena) all(yield func(e entry, position uint64) bool) {
	for number, chunk := range a.chunks {
		for start := 0; start < len(chunk); {
			e := entry(chunk[start:])
			if e.length() != replaced && !yield(e, uint64(number<<chunkBits|start)) {
				return
			}
			start += e.span()
		}
	}
}

// compact drops replaced entries, and those before the newest keep bytes. Each chunk is reused once it has been read.
func (a *arena) compact(keep int) {
	chunks, toDrop := a.chunks, a.size-keep
	*a = arena{}
	for _, chunk := range chunks {
		for e := entry(chunk); len(e) > 0; e = e[e.span():] {
			if toDrop <= 0 && e.length() != replaced {
				moved, _ := a.add(e.key(), e.length(), e.room())
				copy(moved.value(), e.value())
			}
			toDrop -= e.span()
		}
		if cap(chunk) == chunkSize {
			a.spare = append(a.spare, chunk)
		}
	}
	a.spare = nil
}
