package paged

import (
	"slices"

	"github.com/cespare/xxhash/v2"

	"shoal/internal/wire"
)

// Shard gives access to the parts of one shard's users, and numbers the keys that they share, such as titles, so that
// each is stored once. That dictionary only grows, and is kept as the parts of the user with the empty id.
// A Shard is for one goroutine at a time, and must be dropped if what Unsaved gave is not stored.
type Shard struct {
	loader Loader
	// keys are by number. Those whose page has not been loaded are empty.
	keys []string
	// numbers is nil until the whole dictionary has been loaded, which only a writer needs.
	numbers map[string]uint16
	saved   int
	// sightings remembers, by a key's hash, a user who had it. A key is shared once a second user has it too, so one
	// that could identify a person never outlives their row.
	sightings []sighting
}

type sighting struct{ key, user uint32 }

const (
	// MaxSharedKeys bounds a shard's dictionary. Later keys are stored in each row that has them.
	MaxSharedKeys    = 1 << 15
	longestSharedKey = 256
	keysPerPage      = 32
	pagesPerLoad     = 128
	sightingSlots    = 1 << 13

	unshared = -1
)

// NewShard returns a Shard that has loaded nothing yet.
func NewShard(loader Loader) *Shard { return &Shard{loader: loader} }

// Load fetches parts that belong to no Table.
func (s *Shard) Load(user []byte, numbers []uint32) ([][]byte, error) {
	return s.loader.Load(user, numbers)
}

// Unsaved returns the parts of the empty user that have changed since the last call. They must be stored no later
// than any row that was folded before this call.
func (s *Shard) Unsaved() []Part {
	if s.numbers == nil || s.saved == len(s.keys) {
		return nil
	}
	var parts []Part
	for first := s.saved - s.saved%keysPerPage; first < len(s.keys); first += keysPerPage {
		part := Part{Number: pageOfKey(first)}
		for _, key := range s.keys[first:min(first+keysPerPage, len(s.keys))] {
			part.Data = wire.AppendBytes(part.Data, key)
		}
		parts = append(parts, part)
	}
	s.saved = len(s.keys)
	return parts
}

func pageOfKey(number int) uint32 { return uint32(number/keysPerPage) + 1 }

func (s *Shard) knows(number int) bool { return number < len(s.keys) && s.keys[number] != "" }

func (s *Shard) loadPages(pages []uint32) error {
	values, err := s.loader.Load(nil, pages)
	if err != nil {
		return err
	}
	for i, value := range values {
		r := wire.NewReader(slices.Clone(value))
		for number := int(pages[i]-1) * keysPerPage; r.Len() > 0; number++ {
			for len(s.keys) <= number {
				s.keys = append(s.keys, "")
			}
			s.keys[number] = wire.String(r.Bytes())
		}
		if r.Err() != nil {
			return r.Err()
		}
	}
	return nil
}

func (s *Shard) loadAll() error {
	pages := make([]uint32, pagesPerLoad)
	for first := 0; first < MaxSharedKeys && first <= len(s.keys); first += pagesPerLoad * keysPerPage {
		for i := range pages {
			pages[i] = pageOfKey(first) + uint32(i)
		}
		if err := s.loadPages(pages); err != nil {
			return err
		}
	}
	s.numbers = make(map[string]uint16, len(s.keys))
	for number, key := range s.keys {
		s.numbers[key] = uint16(number)
	}
	s.saved = len(s.keys)
	return nil
}

// sharedKey returns the key that has a number.
func (p *Pages) sharedKey(number int) string {
	s := p.shard
	if s != nil && !s.knows(number) && s.numbers == nil && p.err == nil {
		p.err = s.loadPages([]uint32{pageOfKey(number)})
	}
	if s == nil || !s.knows(number) {
		p.Fail(wire.ErrCorrupt)
		return ""
	}
	return s.keys[number]
}

// sharedNumber returns the key's number, or unshared.
func (p *Pages) sharedNumber(key string) int {
	s := p.shard
	if s == nil {
		return unshared
	}
	if s.numbers == nil && p.err == nil {
		p.err = s.loadAll()
	}
	if number, ok := s.numbers[key]; ok {
		return int(number)
	}
	return unshared
}

// offer notes that the user has a key with no number, and returns its number if that earns it one.
func (p *Pages) offer(key string) int {
	s := p.shard
	if s == nil || s.numbers == nil || len(s.keys) >= MaxSharedKeys || len(key) < 2 || len(key) > longestSharedKey {
		return unshared
	}
	if number, ok := s.numbers[key]; ok { // another of the user's tables has just offered it
		return int(number)
	}
	if s.sightings == nil {
		s.sightings = make([]sighting, sightingSlots)
	}
	hash := xxhash.Sum64String(key)
	now := sighting{key: uint32(hash >> 32), user: uint32(xxhash.Sum64(p.user))}
	before := &s.sightings[hash%sightingSlots]
	if before.key != now.key || before.user == now.user {
		*before = now
		return unshared
	}
	key = string(wire.View(key)) // the caller's memory is reused
	s.numbers[key] = uint16(len(s.keys))
	s.keys = append(s.keys, key)
	return len(s.keys) - 1
}
