package decode

import (
	"maps"
	"net/netip"
	"slices"

	"shoal/internal/spec"
	"shoal/stages/scalar"
)

// lookup is a compiled spec.Lookup.
type lookup struct {
	exact    map[string][]byte
	prefixes map[netip.Prefix][]byte
	lengths  []int // of the prefixes, ascending
}

func newLookup(described *spec.Lookup) (*lookup, error) {
	l := &lookup{}
	if described.Match != spec.MatchCIDR {
		l.exact = make(map[string][]byte, len(described.Table))
		for key, value := range described.Table {
			l.exact[key] = []byte(value)
		}
		return l, nil
	}
	l.prefixes = make(map[netip.Prefix][]byte, len(described.Table))
	for _, key := range slices.Sorted(maps.Keys(described.Table)) {
		prefix, err := netip.ParsePrefix(key)
		if address, addressErr := netip.ParseAddr(key); addressErr == nil {
			prefix = netip.PrefixFrom(address, address.BitLen())
		} else if err != nil {
			return nil, described.Errorf("match", "the lookup's key %q is not an address or a prefix such as 10.0.0.0/8", key)
		}
		l.prefixes[prefix.Masked()], l.lengths = []byte(described.Table[key]), append(l.lengths, prefix.Bits())
	}
	slices.Sort(l.lengths)
	l.lengths = slices.Compact(l.lengths)
	return l, nil
}

func (l *lookup) find(key []byte) []byte {
	if l.exact != nil {
		return l.exact[string(key)]
	}
	address, err := netip.ParseAddr(scalar.View(key))
	if err != nil {
		return nil
	}
	address = address.Unmap()
	for _, length := range slices.Backward(l.lengths) {
		if length <= address.BitLen() {
			if value, ok := l.prefixes[netip.PrefixFrom(address, length).Masked()]; ok {
				return value
			}
		}
	}
	return nil
}
