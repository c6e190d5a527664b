package decode

import (
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"

	"shoal/internal/scalar"
)

// entryList locates the entries of the list that `each` names.
type entryList struct {
	whole int // the cell for the list itself, to tell a list from some other value
	count int // the cell that lists every entry
	paths []entryPath
}

// entryPath is a path that may lead into an entry.
type entryPath struct {
	input    int // the path's own cell
	gathered int // the cell that lists its value in every entry
	// explicit says that the path starts with the list's. Any other is the record's, unless some entry holds it.
	explicit bool
}

// withinEntry returns the steps after those of the list, for a path such as items.price or items[*].price.
func (s *Source) withinEntry(path string) (steps []step, explicit bool) {
	steps = parsePath(path)
	list := s.eachSteps()
	if len(list) == 0 || strings.HasPrefix(path, "$") || len(steps) < len(list) || !slices.Equal(steps[:len(list)], list) {
		return steps, false
	}
	rest := steps[len(list):]
	if len(rest) > 0 && rest[0].selector == allEntries {
		rest = rest[1:]
	}
	return rest, true
}

func (s *Source) eachSteps() []step {
	return parsePath(s.rowPath(strings.TrimSuffix(s.described.Each, "[*]")))
}

// growEntries grafts the paths into the entries of the list under a row. It returns nil for a source with no `each`.
func (s *Source) growEntries(row *node) *entryList {
	list := s.eachSteps()
	if len(list) == 0 {
		return nil
	}
	entries := &entryList{whole: s.tree.newCell(), count: s.tree.newCell()}
	every := append(slices.Clone(list), step{selector: everyEntry})
	s.tree.graft(row, list, target{cell: entries.whole})
	s.tree.graft(row, every, target{cell: entries.count})
	for input, path := range s.paths {
		if strings.HasPrefix(path, "$") || s.inEnvelope(path) {
			continue
		}
		steps, explicit := s.withinEntry(s.rowPath(path))
		to := s.target(input, s.tree.newCell())
		s.tree.graft(row, slices.Concat(every, steps), to)
		entries.paths = append(entries.paths, entryPath{input: input, gathered: to.cell, explicit: explicit})
	}
	return entries
}

// entryCursor is a decoder's memory for going through entries.
type entryCursor struct {
	positions []entryPosition
	// sharing describes the entries so far, by their user and id.
	sharing map[[2]string]sharedID
}

// sharedID is the entries of a record that have one id. They are one version, so they take the greatest `updated`.
type sharedID struct {
	entries int
	updated int64
}

type entryPosition struct {
	input int
	item  uint32
}

// addEntries adds an event for each entry that passes `where`.
func (d *Decoder) addEntries(entries *entryList, deleted bool, latest int64) error {
	count, err := d.startEntries(entries)
	if err != nil {
		return err
	}
	if count == 0 {
		return d.addEmptyList(entries, deleted, latest)
	}
	first := len(d.records)
	for entry := range count {
		for i := range d.entries.positions {
			position := &d.entries.positions[i]
			item := d.cells.items[position.item]
			d.cells.at[position.input] = item.value
			position.item = item.next
		}
		switch err := d.addEvent(deleted, latest); {
		case err == nil:
			d.numberRepeatedID(&d.records[len(d.records)-1])
		case !errors.Is(err, ErrFiltered):
			if reject, ok := errors.AsType[*Reject](err); ok {
				reject.Detail += ", in entry " + strconv.Itoa(entry+1)
			}
			return err
		}
	}
	if d.source.updated != nil {
		d.shareUpdated(d.records[first:])
	}
	return nil
}

func (d *Decoder) startEntries(entries *entryList) (count int, err error) {
	cells := d.cells
	if all := cells.at[entries.count]; all.kind == listCell {
		count = 1
		for i := all.bits >> 32; cells.items[i].next != 0; i = uint64(cells.items[i].next) {
			count++
		}
	}
	whole := cells.at[entries.whole]
	switch {
	case count > MaxEntries:
		return 0, rejectf(TooLarge, "%s has %d entries, over the limit of %d", d.source.described.Each, count, MaxEntries)
	case count == 0 && len(whole.text) > 0 && whole.kind != absent && whole.text[0] != '[':
		return 0, rejectf(BadValue, "%s is %s, not a list", d.source.described.Each, quote(whole.text))
	}
	d.entries.positions = d.entries.positions[:0]
	clear(d.entries.sharing)
	for _, path := range entries.paths {
		gathered := cells.at[path.gathered]
		if gathered.kind == listCell && (path.explicit || !cells.walk(gathered, func(cell) bool { return false })) {
			d.entries.positions = append(d.entries.positions, entryPosition{path.input, uint32(gathered.bits >> 32)})
		}
	}
	return count, nil
}

// numberRepeatedID keeps entries that share an id, such as their order's, from replacing one another.
func (d *Decoder) numberRepeatedID(r *Record) {
	if len(r.ID) == 0 {
		return
	}
	if d.entries.sharing == nil {
		d.entries.sharing = map[[2]string]sharedID{}
	}
	key := [2]string{scalar.View(r.User), scalar.View(r.ID)}
	shared := d.entries.sharing[key]
	if shared.entries > 0 {
		r.ID = d.cells.keep(AppendEntryID(d.cells.scratch, r.ID, shared.entries))
		r.Updated = max(r.Updated, shared.updated)
	}
	d.entries.sharing[key] = sharedID{entries: shared.entries + 1, updated: r.Updated}
}

func (d *Decoder) shareUpdated(records []Record) {
	for i := range records {
		r := &records[i]
		if id, _ := SplitEntryID(r.ID); len(id) > 0 {
			r.Updated = d.entries.sharing[[2]string{scalar.View(r.User), scalar.View(id)}].updated
		}
	}
}

// entryMark comes between an id and an entry's place. No text holds it, as it is not UTF-8.
const entryMark = 0xff

// AppendEntryID appends the id of an entry that has a place above 0 among those that share an id.
func AppendEntryID(dst, id []byte, place int) []byte {
	return binary.BigEndian.AppendUint16(append(append(dst, id...), entryMark), uint16(place))
}

// SplitEntryID undoes AppendEntryID. Any other id is at place 0.
func SplitEntryID(entryID []byte) (id []byte, place int) {
	mark := len(entryID) - 3
	if mark < 1 || entryID[mark] != entryMark {
		return entryID, 0
	}
	return entryID[:mark], int(binary.BigEndian.Uint16(entryID[mark+1:]))
}
