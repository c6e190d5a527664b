// Package userdata holds bytes for millions of users in a few large allocations, which cost the collector nothing.
package userdata

import (
	"bytes"
	"hash/maphash"
	"iter"
)

// Table maps users to bytes. It iterates in the order of insertion. The zero Table is empty.
type Table struct {
	slots   []uint64 // 0, or the hash's top bits and the entry's position plus one
	entries arena
	count   int
	wasted  int  // bytes of entries that a longer value has replaced
	warmed  byte // keeps the compiler from dropping warm's loads
}

const (
	positionBits = 40
	positionMask = 1<<positionBits - 1
)

// The seed decides only which slots are probed, never an order or a result.
var tableSeed = maphash.MakeSeed()

func hashOf(user []byte) uint64 { return maphash.Bytes(tableSeed, user) }

func slotFor(hash, position uint64) uint64 { return hash&^positionMask | (position + 1) }

// Len is the number of users.
func (t *Table) Len() int { return t.count }

// Size is the memory in use, in bytes.
func (t *Table) Size() int { return t.entries.size + 8*len(t.slots) }

// Reset empties the table and keeps its memory.
func (t *Table) Reset() {
	if len(t.slots) > 64*(t.count+64) {
		t.slots = nil // cheaper to grow again than to clear every time
	}
	clear(t.slots)
	t.entries.reset()
	t.count, t.wasted = 0, 0
}

// probe returns the slot that holds key or should, and key's entry or nil.
func (t *Table) probe(key []byte, hash uint64) (*uint64, entry) {
	mask := uint64(len(t.slots) - 1)
	for i := hash; ; i++ {
		slot := &t.slots[i&mask]
		if *slot == 0 {
			return slot, nil
		}
		if (*slot^hash)>>positionBits != 0 {
			continue
		}
		if e := t.entries.at(*slot&positionMask - 1); bytes.Equal(e.key(), key) {
			return slot, e
		}
	}
}

// Get returns the user's value, which is valid until the next write.
func (t *Table) Get(user []byte) ([]byte, bool) {
	if t.count == 0 {
		return nil, false
	}
	_, e := t.probe(user, hashOf(user))
	if e == nil {
		return nil, false
	}
	return e.value(), true
}

// Put copies in the user's value. It may invalidate every value that the table has returned.
func (t *Table) Put(user, value []byte) {
	if t.wasted > t.entries.size/4 {
		t.Shrink(t.entries.size)
	}
	copy(t.reserve(user, len(value), len(value)/4), value)
}

// Edit returns the user's value, for a table whose values all have one size. It is zeroed if the user is new.
func (t *Table) Edit(user []byte, size int) []byte { return t.reserve(user, size, 0) }

// reserve returns a value of the given size to write to. It is zeroed if the user is new,
// and is unchanged if its size is. Spare room lets a value grow in place.
func (t *Table) reserve(user []byte, size, spare int) []byte {
	if 4*t.count >= 3*len(t.slots) {
		t.slots = make([]uint64, max(64, 2*len(t.slots)))
		t.index()
	}
	hash := hashOf(user)
	slot, e := t.probe(user, hash)
	switch {
	case e == nil:
		t.count++
	case size <= e.room():
		e.setLength(size)
		return e.value()
	default:
		e.setLength(replaced)
		t.wasted += e.span()
	}
	e, position := t.entries.add(user, size, size+spare)
	*slot = slotFor(hash, position)
	return e.value()
}

// index enters and counts every entry, in slots that are empty.
func (t *Table) index() {
	mask := uint64(len(t.slots) - 1)
	t.count = 0
	for e, position := range t.entries.all {
		hash := hashOf(e.key())
		i := hash
		for t.slots[i&mask] != 0 {
			i++
		}
		t.slots[i&mask] = slotFor(hash, position)
		t.count++
	}
}

// Shrink frees wasted space, and forgets the oldest entries beyond the newest keep bytes.
func (t *Table) Shrink(keep int) {
	t.entries.compact(keep)
	t.wasted = 0
	clear(t.slots)
	t.index()
}

// All yields each user and value. The table must not be written to meanwhile.
func (t *Table) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(user, value []byte) bool) {
		for e := range t.entries.all {
			if !yield(e.key(), e.value()) {
				return
			}
		}
	}
}
