package state

import (
	"context"

	"github.com/redis/go-redis/v9"

	"shoal/internal/wire"
)

// Lookup asks for some keys of a table. Load fills in Entries, one for each key.
type Lookup struct {
	Table   Table
	Keys    []string
	Entries []Entry
}

// stripeLookup is the share of a Lookup that one stripe holds.
type stripeLookup struct {
	lookup *Lookup
	stripe int
	keys   []string
	// places are those of the keys in the Lookup.
	places []int

	values *redis.SliceCmd
	// An owner also checks that the stripe holds as many entries as were counted.
	held    *redis.IntCmd
	counted *redis.SliceCmd
}

// Get returns the entry of each key.
func (s *Shard) Get(ctx context.Context, table Table, keys []string) ([]Entry, error) {
	lookup := &Lookup{Table: table, Keys: keys}
	err := s.Load(ctx, lookup)
	return lookup.Entries, err
}

// Load answers the lookups from one moment's state, in one round trip.
func (s *Shard) Load(ctx context.Context, lookups ...*Lookup) error {
	var shares []*stripeLookup
	for _, lookup := range lookups {
		lookup.Entries = make([]Entry, len(lookup.Keys))
		shares = append(shares, lookup.byStripe()...)
	}
	if len(shares) == 0 {
		return nil
	}
	err := s.read(ctx, func(tx redis.Pipeliner) {
		for _, share := range shares {
			name := stripeNames[share.lookup.Table][share.stripe]
			share.values = tx.HMGet(ctx, s.prefix+name, share.keys...)
			if s.owner != nil {
				share.held = tx.HLen(ctx, s.prefix+name)
				share.counted = tx.HMGet(ctx, s.meta, name)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, share := range shares {
		table := share.lookup.Table
		if s.owner != nil && share.held.Val() != number(share.counted.Val()[0]) {
			return tamperedError(s.prefix + stripeNames[table][share.stripe])
		}
		for i, value := range share.values.Val() {
			share.lookup.Entries[share.places[i]] = table.entry(share.keys[i], text(value))
		}
	}
	return nil
}

func (l *Lookup) byStripe() []*stripeLookup {
	var shares []*stripeLookup
	var ofStripe [Stripes]*stripeLookup
	for place, key := range l.Keys {
		stripe := StripeOf(wire.View(key))
		share := ofStripe[stripe]
		if share == nil {
			share = &stripeLookup{lookup: l, stripe: stripe}
			ofStripe[stripe] = share
			shares = append(shares, share)
		}
		share.keys = append(share.keys, key)
		share.places = append(share.places, place)
	}
	return shares
}
