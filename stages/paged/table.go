package paged

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/wire"
)

// Layout says how a Table is stored.
type Layout struct {
	// Index tells the table from the others of its row, of which there are Tables in all.
	Index, Tables int
	// A table stays in its row's head up to InlineBytes. Beyond that its pages hold PageBytes on average.
	InlineBytes, PageBytes int
	// ShareKeys says that many users have the same keys.
	ShareKeys bool
}

// Table maps keys to values, neither of them empty. It grows and shrinks a page at a time, by linear hashing
// (Litwin, VLDB 1980), so a key's page follows from the number of pages alone.
type Table struct {
	layout Layout
	pages  *Pages
	inline page
	// count is the number of pages. While it is 0 the entries are inline, and size and entries are not kept up.
	count, size, entries int
	// edits tells whether a Place is still right.
	edits   int
	scratch []byte
}

// Place is where Get looked, which spares Put the search.
type Place struct {
	page               *page
	start, end, length int
	number             int
	edits              int
}

// NewTable returns an empty table whose parts go in pages.
func NewTable(pages *Pages, layout Layout) *Table { return &Table{layout: layout, pages: pages} }

// Reset forgets the table's contents, for another user.
func (t *Table) Reset() {
	t.inline.data, t.inline.edited = nil, false
	t.count = 0
	t.edits++
}

// Read takes the table's share of a head, which it then points into.
func (t *Table) Read(r *wire.Reader) {
	t.Reset()
	header := r.Uint()
	if header&1 == 0 {
		t.inline.data = r.Take(int(header >> 1))
		return
	}
	count, size, entries := header>>1, r.Uint(), r.Uint()
	if count == 0 || count >= uint64(t.mostPages()) || count > size {
		r.Fail()
		return
	}
	t.count, t.size, t.entries = int(count), int(size), int(entries)
}

// Append packs the table's share of a head.
func (t *Table) Append(dst []byte) []byte {
	if t.count == 0 {
		return append(binary.AppendUvarint(dst, uint64(len(t.inline.data))<<1), t.inline.data...)
	}
	dst = binary.AppendUvarint(dst, uint64(t.count)<<1|1)
	dst = binary.AppendUvarint(dst, uint64(t.size))
	return binary.AppendUvarint(dst, uint64(t.entries))
}

// Empty reports whether the table has no entries.
func (t *Table) Empty() bool { return t.count == 0 && len(t.inline.data) == 0 }

// PageCount is the number of the table's parts.
func (t *Table) PageCount() int { return t.count }

// Hash is what decides a key's page.
func Hash(key string) uint32 { return uint32(xxhash.Sum64String(key)) }

func (t *Table) mostPages() int { return min(NumberLimit/t.layout.Tables-1, 1<<22) }

func (t *Table) number(index int) uint32 { return uint32(index*t.layout.Tables + t.layout.Index + 1) }

// parent is the page from which a later one was split.
func parent(index int) int { return index &^ (1 << (bits.Len(uint(index)) - 1)) }

func (t *Table) indexOf(hash uint32) int {
	index := int(hash) & (1<<bits.Len(uint(t.count-1)) - 1)
	if index >= t.count {
		return parent(index)
	}
	return index
}

func (t *Table) page(index int) *page {
	if t.count == 0 {
		return &t.inline
	}
	return t.pages.get(t.number(index))
}

// Get returns the key's value, or nil. It is valid until the table's next edit.
func (t *Table) Get(key string) ([]byte, Place) {
	place := Place{page: &t.inline, number: unshared, edits: t.edits}
	if t.count > 0 {
		place.page = t.page(t.indexOf(Hash(key)))
	}
	if t.layout.ShareKeys {
		place.number = t.pages.sharedNumber(key)
	}
	var found entry
	place.start, found = t.pages.search(place.page.data, place.number, key)
	place.end, place.length = found.end, len(found.value)
	return found.value, place
}

// Put copies in the key's value, or removes the key if that is empty. place is what Get gave for the key at any
// earlier time, or the zero Place.
func (t *Table) Put(place Place, key string, value []byte) {
	if place.page == nil || place.edits != t.edits {
		_, place = t.Get(key)
	}
	p := place.page
	if bytes.Equal(p.data[place.end-place.length:place.end], value) {
		return
	}
	t.scratch = t.scratch[:0]
	if len(value) > 0 {
		if t.layout.ShareKeys && place.number == unshared {
			place.number = t.pages.offer(key)
		}
		t.scratch = appendEntry(t.scratch, place.number, key, value)
		t.entries++
	}
	if place.end > place.start {
		t.entries--
	}
	t.size += len(t.scratch) - (place.end - place.start)
	t.edits++
	p.own()
	p.set(slices.Replace(p.data, place.start, place.end, t.scratch...))
	t.rebalance()
}

// Needs appends the parts that a Get and a Put of the key are likely to read.
func (t *Table) Needs(dst []uint32, key string) []uint32 {
	if t.count == 0 {
		return dst
	}
	dst = append(dst, t.number(t.indexOf(Hash(key))))
	if t.size+t.size/max(t.entries, 1) > t.count*t.layout.PageBytes {
		dst = append(dst, t.number(parent(t.count)))
	}
	return dst
}

// NeedsAll appends all the table's parts.
func (t *Table) NeedsAll(dst []uint32) []uint32 {
	for index := range t.count {
		dst = append(dst, t.number(index))
	}
	return dst
}

// Clear removes every entry, and reads no part.
func (t *Table) Clear() {
	for index := range t.count {
		t.pages.blank(t.number(index))
	}
	t.Reset()
}
