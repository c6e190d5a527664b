// Package userdata holds bytes for millions of users in a few large allocations, which cost the collector nothing.
package userdata

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"iter"
)

// Table maps users to bytes. It iterates in the order of insertion. The zero Table is empty.
type Table struct {
	slots   []uint64 // 0, or the hash's top bits and the entry's position plus one
	entries []byte   // each: key length, value length, room for the value, key, value
	count   int
	warmed  byte // keeps the compiler from dropping warm's loads
	wasted  int  // bytes in entries that a longer value has replaced
}

const (
	entryHeader  = 12
	positionBits = 40
	positionMask = 1<<positionBits - 1
	replaced     = 1<<32 - 1 // in place of a value's length
)

// The seed decides only which slots are probed, never an order or a result.
var tableSeed = maphash.MakeSeed()

// Len is the number of users.
func (t *Table) Len() int { return t.count }

// Size is the memory in use, in bytes.
func (t *Table) Size() int { return len(t.entries) + 8*len(t.slots) }

// Reset empties the table and keeps its memory.
func (t *Table) Reset() {
	if len(t.slots) > 64*(t.count+64) {
		t.slots = nil // cheaper to grow again than to clear every time
	}
	clear(t.slots)
	t.entries, t.count, t.wasted = t.entries[:0], 0, 0
}

func (t *Table) field(at, i int) int { return int(binary.LittleEndian.Uint32(t.entries[at+4*i:])) }

func (t *Table) setLength(at, length int) {
	binary.LittleEndian.PutUint32(t.entries[at+4:], uint32(length))
}

func (t *Table) key(at int) []byte {
	return t.entries[at+entryHeader : at+entryHeader+t.field(at, 0)]
}

func (t *Table) value(at int) []byte {
	start := at + entryHeader + t.field(at, 0)
	end := start + t.field(at, 1)
	return t.entries[start:end:end]
}

// probe returns the slot that holds key or should, and the position of key's entry or -1.
func (t *Table) probe(key []byte, hash uint64) (slot *uint64, at int) {
	mask := uint64(len(t.slots) - 1)
	for i := hash; ; i++ {
		slot = &t.slots[i&mask]
		if *slot == 0 {
			return slot, -1
		}
		at = int(*slot&positionMask) - 1
		if (*slot^hash)>>positionBits == 0 && bytes.Equal(t.key(at), key) {
			return slot, at
		}
	}
}

// warmGroup is how many look-ups wait for memory together.
const warmGroup = 64

// warm brings some users' entries into the processor's cache. The loads of each loop
// do not depend on one another, so they overlap, as those of successive Gets cannot.
func (t *Table) warm(hashes []uint64) {
	if t.count == 0 {
		return
	}
	mask, last := uint64(len(t.slots)-1), uint64(len(t.entries)-1)
	var places [warmGroup]uint64
	for i, hash := range hashes {
		places[i] = t.slots[hash&mask]
	}
	for i, hash := range hashes {
		for next := hash + 1; places[i] != 0 && (places[i]^hash)>>positionBits != 0; next++ {
			places[i] = t.slots[next&mask]
		}
	}
	for _, place := range places[:len(hashes)] {
		at := place & positionMask
		t.warmed += t.entries[min(at, last)] + t.entries[min(at+64, last)] + t.entries[min(at+112, last)]
	}
}

// Get returns the user's value, which is valid until the next write.
func (t *Table) Get(user []byte) ([]byte, bool) {
	if t.count == 0 {
		return nil, false
	}
	_, at := t.probe(user, maphash.Bytes(tableSeed, user))
	if at < 0 {
		return nil, false
	}
	return t.value(at), true
}

// Put copies in the user's value. It may invalidate every value that the table has returned.
func (t *Table) Put(user, value []byte) {
	if t.wasted > len(t.entries)/3 {
		t.Shrink(len(t.entries))
	}
	copy(t.reserve(user, len(value), len(value)/4), value)
}

// Edit returns the user's value, for a table whose values all have one size. It is zeroed if the user is new.
func (t *Table) Edit(user []byte, size int) []byte { return t.reserve(user, size, 0) }

// reserve returns a value of the given size to write to. It is zeroed if the user is new,
// and is unchanged if its size is. Spare room lets a value grow in place.
func (t *Table) reserve(user []byte, size, spare int) []byte {
	if 4*t.count >= 3*len(t.slots) {
		t.index(max(64, 2*len(t.slots)))
	}
	hash := maphash.Bytes(tableSeed, user)
	slot, at := t.probe(user, hash)
	switch {
	case at < 0:
		t.count++
	case size <= t.field(at, 2):
		t.setLength(at, size)
		return t.value(at)
	default:
		t.setLength(at, replaced)
		t.wasted += t.span(at)
	}
	at = len(t.entries)
	*slot = hash&^positionMask | uint64(at+1)
	for _, n := range [...]int{len(user), size, size + spare} {
		t.entries = binary.LittleEndian.AppendUint32(t.entries, uint32(n))
	}
	t.entries = append(append(t.entries, user...), make([]byte, size+spare)...)
	return t.value(at)
}

func (t *Table) span(at int) int { return entryHeader + t.field(at, 0) + t.field(at, 2) }

func (t *Table) positions(yield func(at int) bool) {
	for at := 0; at < len(t.entries); {
		next := at + t.span(at)
		if t.field(at, 1) != replaced && !yield(at) {
			return
		}
		at = next
	}
}

func (t *Table) index(slots int) {
	if slots == len(t.slots) {
		clear(t.slots)
	} else {
		t.slots = make([]uint64, slots)
	}
	mask := uint64(slots - 1)
	for at := range t.positions {
		hash := maphash.Bytes(tableSeed, t.key(at))
		i := hash
		for t.slots[i&mask] != 0 {
			i++
		}
		t.slots[i&mask] = hash&^positionMask | uint64(at+1)
	}
}

// Shrink frees wasted space, and forgets the oldest entries beyond the newest keep bytes.
func (t *Table) Shrink(keep int) {
	oldest, end := len(t.entries)-keep, 0
	t.count, t.wasted = 0, 0
	for at := range t.positions {
		if at >= oldest {
			end += copy(t.entries[end:], t.entries[at:at+t.span(at)])
			t.count++
		}
	}
	t.entries = t.entries[:end]
	t.index(len(t.slots))
}

// All yields each user and value. The table must not be written to meanwhile.
func (t *Table) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(user, value []byte) bool) {
		for at := range t.positions {
			if !yield(t.key(at), t.value(at)) {
				return
			}
		}
	}
}

// Along is All for a caller who will look each user up in other, whose entries it has fetched from memory ahead.
func (t *Table) Along(other *Table) iter.Seq2[[]byte, []byte] {
	return func(yield func(user, value []byte) bool) {
		var hashes [warmGroup]uint64
		ahead, warmed := 0, 0
		for at := range t.positions {
			if warmed == 0 {
				for ; warmed < len(hashes) && ahead < len(t.entries); warmed++ {
					hashes[warmed] = maphash.Bytes(tableSeed, t.key(ahead))
					ahead += t.span(ahead)
				}
				other.warm(hashes[:warmed])
			}
			warmed--
			if !yield(t.key(at), t.value(at)) {
				return
			}
		}
	}
}
