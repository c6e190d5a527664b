package aggregate

import (
	"slices"

	"shoal/internal/wire"
	"shoal/stages/decode"
)

// The entries of a list may share an id, as the lines of an order do. Each then has a history of its own, under the id
// and its place among them. A record is a version of all of them, so it removes those that it does not list: every
// record enters every one of those histories, as an implied removal unless it has an entry there. The history of the
// first entry counts the others, and outlasts them.

// entriesStep is how coarse that count is, so that few entries have to raise it.
const entriesStep = 8

// foldEntry is foldVersion for a source with `each`.
func (r *Row) foldEntry(l *ledger, v *version) {
	id, place := decode.SplitEntryID(v.id)
	first := r.historyOf(l, id)
	if place == 0 {
		r.foldFirstEntry(l, v, &first)
		return
	}
	coveredSoFar := first.hasRecordOf(v) && place < first.entries && !first.undated && v.time <= first.newest
	if !coveredSoFar {
		removal := v.impliedRemoval(l.source, id)
		removal.entries = (place/entriesStep + 1) * entriesStep
		r.foldFirstEntry(l, &removal, &first)
		first = r.historyOf(l, id)
	}
	r.beginEntry(l, v, &first)
	r.foldVersion(l, v)
}

// historyOf is valid until the next read or fold of a history.
func (r *Row) historyOf(l *ledger, id []byte) history {
	stored, _ := l.table.Get(wire.String(id))
	return r.readHistory(l.source, id, stored)
}

func (h *history) hasRecordOf(v *version) bool {
	return slices.ContainsFunc(h.candidates, func(known version) bool { return known.Position == v.Position })
}

// foldFirstEntry also removes the later entries, if the record is news. Those that it lists then replace that removal.
func (r *Row) foldFirstEntry(l *ledger, v *version, before *history) {
	known := before.hasRecordOf(v)
	entered := r.foldVersion(l, v)
	if known || !entered {
		return
	}
	for place := 1; place < before.entries; place++ {
		r.entryID = decode.AppendEntryID(r.entryID[:0], v.id, place)
		if l.has(r.entryID) {
			removal := v.impliedRemoval(l.source, r.entryID)
			r.foldVersion(l, &removal)
		}
	}
}

// beginEntry gives an entry that has no history the other records that are known of its id, none of which listed it.
func (r *Row) beginEntry(l *ledger, v *version, first *history) {
	r.implied = r.implied[:0]
	for _, known := range first.candidates {
		if known.Position != v.Position {
			r.implied = append(r.implied, known.impliedRemoval(l.source, v.id))
		}
	}
	if len(r.implied) == 0 || l.has(v.id) {
		return
	}
	for i := range r.implied {
		r.foldVersion(l, &r.implied[i])
	}
}

func (l *ledger) has(id []byte) bool {
	stored, _ := l.table.Get(wire.String(id))
	return len(stored) > 0
}

// impliedRemoval is what v's record says of another entry, unless it lists that. It feeds no cell, so any event of the
// same record outranks it.
func (v *version) impliedRemoval(src *source, entryID []byte) version {
	return version{id: entryID, updated: v.updated, time: v.time, removed: true, Position: v.Position, mask: src.noCells}
}
