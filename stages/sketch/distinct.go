package sketch

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
)

// ExactDistinct is the most values that Distinct counts exactly. Beyond it the standard error is 1.2% or less.
const ExactDistinct = 255

// The first byte of a state says what follows.
const (
	listForm   = 0 // an entry for each value, sorted
	matrixForm = 1 // the rows of a bitMatrix
)

// With hashes of five bytes, two of 255 values collide for one user in 30 million.
const hashBytes = 5

// Hash stands for a value in a distinct count. It is stored, so it must never change.
type Hash uint64

// HashText returns the hash of a text.
func HashText(text string) Hash { return Hash(xxhash.Sum64String(text) >> (64 - 8*hashBytes)) }

// HashNumber returns the hash of a number.
func HashNumber(number float64) Hash {
	if number == 0 {
		number = 0 // and not minus zero
	}
	var encoded [8]byte
	binary.LittleEndian.PutUint64(encoded[:], math.Float64bits(number))
	return Hash(xxhash.Sum64(encoded[:]) >> (64 - 8*hashBytes))
}

// An entry is a hash, and below it the number of times that it was added. That number stops at mostRepeats.
type entry uint64

const (
	entryBytes  = 8
	repeatBits  = 64 - 8*hashBytes
	mostRepeats = 1<<repeatBits - 1
)

func entryOf(value Hash) entry { return entry(value)<<repeatBits | 1 }

func entryAt(list []byte, i int) entry { return entry(binary.LittleEndian.Uint64(list[i*entryBytes:])) }

func (e entry) put(list []byte, i int) { binary.LittleEndian.PutUint64(list[i*entryBytes:], uint64(e)) }

func (e entry) append(dst []byte) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(e)) }

func (e entry) hash() Hash { return Hash(e >> repeatBits) }

func (e entry) repeats() entry { return e & mostRepeats }

func (e entry) plus(repeats entry) entry { return e + min(repeats, mostRepeats-e.repeats()) }

// Distinct counts different values.
type Distinct struct {
	first    []byte // a union of one state, which is counted without being unpacked
	unpacked bool
	hashes   hashSet
	matrix   *bitMatrix
	large    bool // the union is in matrix, and not in hashes
	encoded  []byte
}

// Add returns state with the value added.
func (d *Distinct) Add(state []byte, value Hash) []byte {
	if len(state) == 0 {
		return entryOf(value).append(append(state, listForm))
	}
	if state[0] == matrixForm {
		return d.addToMatrix(state, value)
	}
	list := state[1:]
	at, found := searchHashes(list, value)
	switch {
	case found:
		entryAt(list, at).plus(1).put(list, at)
		return state
	case len(list) < ExactDistinct*entryBytes:
		var encoded [entryBytes]byte
		return slices.Insert(state, 1+at*entryBytes, entryOf(value).append(encoded[:0])...)
	}
	d.Reset()
	d.unpack(state)
	d.include(entryOf(value))
	return d.Append(state[:0])
}

// Remove returns state without one occurrence of the value. It can do so only while the count is exact.
func (d *Distinct) Remove(state []byte, value Hash) (after []byte, ok bool) {
	if len(state) == 0 || state[0] == matrixForm {
		return state, false
	}
	list := state[1:]
	at, found := searchHashes(list, value)
	if !found {
		return state, false
	}
	held := entryAt(list, at)
	switch {
	case held.repeats() == mostRepeats:
		return state, false
	case held.repeats() > 1:
		(held - 1).put(list, at)
		return state, true
	case len(list) == entryBytes:
		return state[:0], true
	}
	return slices.Delete(state, 1+at*entryBytes, 1+(at+1)*entryBytes), true
}

func searchHashes(list []byte, value Hash) (at int, found bool) {
	low, high := 0, len(list)/entryBytes
	for low < high {
		middle := (low + high) / 2
		held := entryAt(list, middle).hash()
		switch {
		case held == value:
			return middle, true
		case held < value:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}

// Reset empties the union.
func (d *Distinct) Reset() {
	d.first = nil
	d.unpacked = false
	d.large = false
	d.hashes.reset()
}

// Merge adds a state to the union.
func (d *Distinct) Merge(state []byte) {
	switch {
	case len(state) == 0:
	case d.first == nil && !d.unpacked:
		d.first = state
	default:
		d.unpack(d.first)
		d.first = nil
		d.unpack(state)
	}
}

func (d *Distinct) unpack(state []byte) {
	d.unpacked = true
	if len(state) == 0 {
		return
	}
	if state[0] == matrixForm {
		d.enlarge()
		d.matrix.merge(state[1:])
		return
	}
	list := state[1:]
	for i := range len(list) / entryBytes {
		d.include(entryAt(list, i))
	}
}

func (d *Distinct) include(value entry) {
	if d.large {
		d.matrix.add(value.hash())
		return
	}
	d.hashes.add(value)
	if len(d.hashes.members) > ExactDistinct {
		d.enlarge()
	}
}

// enlarge moves the union from the set of hashes to the matrix.
func (d *Distinct) enlarge() {
	if d.large {
		return
	}
	d.large = true
	if d.matrix == nil {
		d.matrix = new(bitMatrix)
	}
	clear(d.matrix[:])
	for _, value := range d.hashes.members {
		d.matrix.add(value.hash())
	}
}

// Append writes the union as a state.
func (d *Distinct) Append(dst []byte) []byte {
	if !d.unpacked {
		return append(dst, d.first...)
	}
	if d.large {
		return d.matrix.append(append(dst, matrixForm))
	}
	dst = append(dst, listForm)
	for _, value := range d.hashes.sorted() {
		dst = value.append(dst)
	}
	return dst
}

// Count returns the number of different values in the union. It is a whole number.
func (d *Distinct) Count() float64 {
	var filled rowCounts
	switch {
	case d.large:
		filled = d.matrix.counts()
	case d.first == nil:
		return float64(len(d.hashes.members))
	case d.first[0] == matrixForm:
		filled = storedCounts(d.first[1:])
	default:
		return float64(len(d.first[1:]) / entryBytes)
	}
	return max(math.Round(filled.estimate()), ExactDistinct+1)
}

// hashSet holds up to ExactDistinct+1 entries. It is several times quicker to fill and to empty than a map.
type hashSet struct {
	members []entry
	ordered []entry
	table   [512]uint16 // positions in members, from 1, by open addressing
}

func (s *hashSet) reset() {
	if len(s.members) > 0 {
		s.members = s.members[:0]
		clear(s.table[:])
	}
}

func (s *hashSet) add(value entry) {
	slot := int(value.hash() % Hash(len(s.table)))
	for s.table[slot] != 0 {
		held := &s.members[s.table[slot]-1]
		if held.hash() == value.hash() {
			*held = held.plus(value.repeats())
			return
		}
		slot = (slot + 1) % len(s.table)
	}
	s.members = append(s.members, value)
	s.table[slot] = uint16(len(s.members))
}

func (s *hashSet) sorted() []entry {
	s.ordered = append(s.ordered[:0], s.members...)
	slices.Sort(s.ordered)
	return s.ordered
}
