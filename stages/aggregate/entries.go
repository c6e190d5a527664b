package aggregate

import (
	"shoal/internal/wire"
	"shoal/stages/decode"
)

// The entries of a list may share an id, as the lines of an order do. Each then has a history of its own, under the id
// and its place among them. A record is a version of all of them, so it removes those that it does not list: every
// record enters every one of those histories, as an implied removal unless it has an entry there. The history of the
// first entry counts the others, and outlasts them.

// foldEntry is foldVersion for a source with `each`.
func (r *Row) foldEntry(l *ledger, v *version) {
	id, place := decode.SplitEntryID(v.id)
	if place == 0 {
		r.foldFirstEntry(l, v)
		return
	}
	first := v.impliedRemoval(l.source, id)
	first.entries = place + 1
	r.foldFirstEntry(l, &first)
	stored, _ := l.table.Get(wire.String(v.id))
	if len(stored) == 0 {
		r.beginEntry(l, id, v.id)
	}
	r.foldVersion(l, v)
}

// foldFirstEntry also removes the later entries, if the record is news. Those that it lists then replace that removal.
func (r *Row) foldFirstEntry(l *ledger, v *version) {
	entered, entries := r.foldVersion(l, v)
	if !entered {
		return
	}
	for place := 1; place < entries; place++ {
		r.entryID = decode.AppendEntryID(r.entryID[:0], v.id, place)
		stored, _ := l.table.Get(wire.String(r.entryID))
		if len(stored) > 0 {
			removal := v.impliedRemoval(l.source, r.entryID)
			r.foldVersion(l, &removal)
		}
	}
}

// beginEntry gives an entry's new history the records that are known of its id, none of which has listed it so far.
func (r *Row) beginEntry(l *ledger, id, entryID []byte) {
	stored, _ := l.table.Get(wire.String(id))
	r.implied = r.implied[:0]
	for _, known := range r.readHistory(l.source, id, stored).candidates {
		r.implied = append(r.implied, known.impliedRemoval(l.source, entryID))
	}
	for i := range r.implied {
		r.foldVersion(l, &r.implied[i])
	}
}

// impliedRemoval is what v's record says of another entry, unless it lists that. It feeds no cell, so any event of the
// same record outranks it.
func (v *version) impliedRemoval(src *source, entryID []byte) version {
	return version{id: entryID, updated: v.updated, time: v.time, removed: true, Position: v.Position, mask: src.noCells}
}
