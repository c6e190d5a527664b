package userdata

import "iter"

// warmGroup is how many look-ups wait for memory together.
const warmGroup = 64

// Prefetched yields what users does, for a caller who will look each one up in t. It has their entries fetched from
// memory ahead of that, so what users yields must stay valid while it goes on.
func (t *Table) Prefetched(users iter.Seq2[[]byte, []byte]) iter.Seq2[[]byte, []byte] {
	return func(yield func(user, value []byte) bool) {
		var keys, values [warmGroup][]byte
		held := 0
		yieldHeld := func() bool {
			t.warm(keys[:held])
			for i, user := range keys[:held] {
				if !yield(user, values[i]) {
					return false
				}
			}
			held = 0
			return true
		}
		for user, value := range users {
			keys[held], values[held] = user, value
			held++
			if held == warmGroup && !yieldHeld() {
				return
			}
		}
		yieldHeld()
	}
}

// warm brings some users' entries into the processor's cache. The loads of each loop
// do not depend on one another, so they overlap, as those of successive Gets cannot.
func (t *Table) warm(users [][]byte) {
	if t.count == 0 {
		return
	}
	mask := uint64(len(t.slots) - 1)
	var hashes, slots [warmGroup]uint64
	for i, user := range users {
		hashes[i] = hashOf(user)
	}
	for i, hash := range hashes[:len(users)] {
		slots[i] = t.slots[hash&mask]
	}
	for i, hash := range hashes[:len(users)] {
		for next := hash + 1; slots[i] != 0 && (slots[i]^hash)>>positionBits != 0; next++ {
			slots[i] = t.slots[next&mask]
		}
	}
	for _, slot := range slots[:len(users)] {
		if slot != 0 {
			e := t.entries.at(slot&positionMask - 1)
			t.warmed += e[0] + e[min(64, len(e)-1)] + e[min(112, len(e)-1)]
		}
	}
}
