package decode

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"shoal/internal/scalar"
	"shoal/internal/spec"
)

// lookup is a compiled spec.Lookup.
type lookup struct {
	exact    map[string]lookupEntry
	prefixes map[netip.Prefix]lookupEntry
	lengths  []int // of the prefixes, ascending
}

// lookupEntry is a key's value from some version of the table on. An empty value says that the key was removed.
type lookupEntry struct {
	value   []byte
	since   int64
	earlier *lookupEntry
}

func (e lookupEntry) at(version int64) []byte {
	for e.since > version {
		if e.earlier == nil {
			return nil
		}
		e = *e.earlier
	}
	return e.value
}

func (e lookupEntry) then(version int64, value string) lookupEntry {
	next := lookupEntry{value: []byte(value), since: version}
	if e.value != nil {
		earlier := e
		next.earlier = &earlier
	}
	return next
}

func emptyLookup(match string) *lookup {
	if match == spec.MatchCIDR {
		return &lookup{prefixes: map[netip.Prefix]lookupEntry{}}
	}
	return &lookup{exact: map[string]lookupEntry{}}
}

func newLookup(described *spec.Lookup) (*lookup, error) {
	entries, err := LookupEntries(described)
	if err != nil {
		return nil, err
	}
	l := emptyLookup(described.Match)
	l.apply(0, entries)
	return l, nil
}

// LookupEntries returns a lookup's table with each key as LookupKey spells it. The result must not be written to.
func LookupEntries(described *spec.Lookup) (map[string]string, error) {
	if described.Match != spec.MatchCIDR {
		return described.Table, nil
	}
	entries := make(map[string]string, len(described.Table))
	for _, written := range slices.Sorted(maps.Keys(described.Table)) {
		key, err := LookupKey(described.Match, written)
		if err != nil {
			return nil, described.Errorf("match", "%w", err)
		}
		entries[key] = described.Table[written]
	}
	return entries, nil
}

// LookupKey gives a key its one spelling.
func LookupKey(match, written string) (string, error) {
	if match != spec.MatchCIDR {
		return written, nil
	}
	prefix, err := netip.ParsePrefix(written)
	if err == nil {
		return prefix.Masked().String(), nil
	}
	address, err := netip.ParseAddr(written)
	if err != nil {
		return "", fmt.Errorf("the lookup's key %q is not an address or a prefix such as 10.0.0.0/8", written)
	}
	return netip.PrefixFrom(address, address.BitLen()).String(), nil
}

func (l *lookup) apply(version int64, changes map[string]string) {
	for key, value := range changes {
		if l.exact != nil {
			l.exact[key] = l.exact[key].then(version, value)
			continue
		}
		prefix, _ := netip.ParsePrefix(key) // LookupKey wrote it
		l.prefixes[prefix] = l.prefixes[prefix].then(version, value)
		at, known := slices.BinarySearch(l.lengths, prefix.Bits())
		if !known {
			l.lengths = slices.Insert(l.lengths, at, prefix.Bits())
		}
	}
}

// UseLookup makes the decoder ask find for the named field's entries, and not the table in the spec.
func (d *Decoder) UseLookup(name string, find func(key []byte) []byte) {
	if d.lookups == nil {
		d.lookups = make([]func([]byte) []byte, len(d.source.fields))
	}
	d.lookups[d.source.field(name).slot] = find
}

func (d *Decoder) lookUp(f *field, key []byte) []byte {
	if d.lookups != nil && d.lookups[f.slot] != nil {
		return d.lookups[f.slot](key)
	}
	return f.lookup.findAt(key, 0)
}

func (l *lookup) findAt(key []byte, version int64) []byte {
	if l.exact != nil {
		return l.exact[string(key)].at(version)
	}
	address, err := netip.ParseAddr(scalar.View(key))
	if err != nil {
		return nil
	}
	address = address.Unmap()
	for _, length := range slices.Backward(l.lengths) {
		if length > address.BitLen() {
			continue
		}
		value := l.prefixes[netip.PrefixFrom(address, length).Masked()].at(version)
		if len(value) > 0 {
			return value
		}
	}
	return nil
}

// LookupTable holds every version of a lookup's table, at the cost of the entries that changed.
// It is safe for concurrent use.
type LookupTable struct {
	mutex  sync.RWMutex
	lookup *lookup
}

// NewLookupTable returns a table with no entries. match is that of a spec.Lookup.
func NewLookupTable(match string) *LookupTable { return &LookupTable{lookup: emptyLookup(match)} }

// Apply adds a version, later than any before. The keys are as LookupKey spells them, and an empty value removes one.
func (t *LookupTable) Apply(version int64, changes map[string]string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.lookup.apply(version, changes)
}

// Find returns what a version of the table gives for a field's value, which is empty if there is nothing.
func (t *LookupTable) Find(key []byte, version int64) []byte {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	return t.lookup.findAt(key, version)
}

// Entries returns a version of the table.
func (t *LookupTable) Entries(version int64) map[string]string {
	t.mutex.RLock()
	defer t.mutex.RUnlock()
	entries := map[string]string{}
	add := func(key string, entry lookupEntry) {
		value := entry.at(version)
		if len(value) > 0 {
			entries[key] = string(value)
		}
	}
	for key, entry := range t.lookup.exact {
		add(key, entry)
	}
	for prefix, entry := range t.lookup.prefixes {
		add(prefix.String(), entry)
	}
	return entries
}
