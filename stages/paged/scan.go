package paged

import (
	"bytes"
	"slices"

	"shoal/internal/wire"
)

// loadAll fetches every page at once.
func (t *Table) loadAll() {
	for index := range t.count {
		t.pages.want(t.number(index))
	}
	t.pages.fetch()
}

// loadSharedKeys fetches, at once, the pages of the dictionary that a reader lacks for this table.
func (t *Table) loadSharedKeys() {
	shard := t.pages.shard
	if !t.layout.ShareKeys || shard == nil || shard.numbers != nil || t.pages.err != nil {
		return
	}
	var missing []uint32
	for index := range max(t.count, 1) {
		data := t.page(index).data
		for at := 0; at < len(data); {
			e := t.pages.cut(data, at)
			if e.number != unshared && !shard.knows(e.number) {
				missing = append(missing, pageOfKey(e.number))
			}
			at = e.end
		}
	}
	if len(missing) > 0 {
		slices.Sort(missing)
		t.pages.Fail(shard.loadPages(slices.Compact(missing)))
	}
}

// All yields each key and value, in no useful order. They are valid until the table's next edit.
func (t *Table) All(yield func(key string, value []byte) bool) {
	t.loadAll()
	t.loadSharedKeys()
	for index := range max(t.count, 1) {
		data := t.page(index).data
		for at := 0; at < len(data); {
			e := t.pages.cut(data, at)
			key := t.pages.keyOf(e)
			if t.pages.err != nil || !yield(key, e.value) {
				return
			}
			at = e.end
		}
	}
}

// WithHash visits the entries whose keys have the given Hash.
func (t *Table) WithHash(hash uint32, visit func(key string, value []byte)) {
	data := t.inline.data
	if t.count > 0 {
		data = t.page(t.indexOf(hash)).data
	}
	for at := 0; at < len(data); {
		e := t.pages.cut(data, at)
		key := t.pages.keyOf(e)
		if t.pages.err == nil && Hash(key) == hash {
			visit(key, e.value)
		}
		at = e.end
	}
}

// Rewrite replaces each value with what edit returns for it, and removes the entries for which that is empty.
// Pages that come out the same are not among the changes.
func (t *Table) Rewrite(edit func(value []byte) []byte) {
	t.loadAll()
	t.edits++
	t.size, t.entries = 0, 0
	for index := range max(t.count, 1) {
		p := t.page(index)
		t.scratch = t.scratch[:0]
		for at := 0; at < len(p.data); {
			e := t.pages.cut(p.data, at)
			if value := edit(e.value); len(value) > 0 {
				t.scratch = appendEntry(t.scratch, e.number, wire.String(e.key), value)
				t.entries++
			}
			at = e.end
		}
		t.size += len(t.scratch)
		if !bytes.Equal(t.scratch, p.data) {
			p.own()
			p.set(append(p.data[:0], t.scratch...))
		}
	}
	t.rebalance()
}
