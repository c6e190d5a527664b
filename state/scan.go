package state

import (
	"context"
	"math/rand/v2"

	"github.com/redis/go-redis/v9"
)

// pageSize is about how many entries Pages reads at a time.
const pageSize = 2000

// stripeSizes counts the entries of each of a table's stripes, from the first given.
func (s *Shard) stripeSizes(ctx context.Context, table Table, first int) (sizes [Stripes]int, err error) {
	var counts *redis.SliceCmd
	err = s.read(ctx, func(tx redis.Pipeliner) { counts = tx.HMGet(ctx, s.meta, stripeNames[table][first:]...) })
	for i, count := range counts.Val() {
		sizes[first+i] = int(number(count))
	}
	return sizes, err
}

// Scan reads whole stripes in order, from the first given, until it has at least count entries. It returns the
// stripe to go on from, which is Stripes at the end. A whole scan gives once each entry that was there throughout.
func (s *Shard) Scan(ctx context.Context, table Table, first, count int) (page []Entry, next int, err error) {
	sizes, err := s.stripeSizes(ctx, table, first)
	if err != nil {
		return nil, first, err
	}
	var stripes []int
	total := 0
	for next = first; next < Stripes && (total < count || sizes[next] == 0); next++ {
		if sizes[next] > 0 {
			stripes = append(stripes, next)
			total += sizes[next]
		}
	}
	if len(stripes) == 0 {
		return nil, next, nil
	}
	replies := make([]*redis.KeyValueSliceCmd, len(stripes))
	err = s.read(ctx, func(tx redis.Pipeliner) {
		for i, stripe := range stripes {
			// A list costs less than the map that HGetAll would build.
			replies[i] = redis.NewKeyValueSliceCmd(ctx, "hgetall", s.prefix+stripeNames[table][stripe])
			_ = tx.Process(ctx, replies[i]) // it is only queued
		}
	})
	if err != nil {
		return nil, first, err
	}
	page = make([]Entry, 0, total)
	for i, stripe := range stripes {
		pairs := replies[i].Val()
		if s.owner != nil && len(pairs) != sizes[stripe] {
			return nil, first, tamperedError(s.prefix + stripeNames[table][stripe])
		}
		for _, pair := range pairs {
			page = append(page, table.entry(pair.Key, pair.Value))
		}
	}
	return page, next, nil
}

// Pages visits all of a table, a page at a time.
func (s *Shard) Pages(ctx context.Context, table Table, visit func(page []Entry) error) error {
	for stripe := 0; stripe < Stripes; {
		page, next, err := s.Scan(ctx, table, stripe, pageSize)
		if err != nil {
			return err
		}
		if err := visit(page); err != nil {
			return err
		}
		stripe = next
	}
	return nil
}

// Each visits every entry of a table.
func (s *Shard) Each(ctx context.Context, table Table, visit func(key, value []byte) error) error {
	return s.Pages(ctx, table, func(page []Entry) error {
		for _, entry := range page {
			if err := visit(entry.Key, entry.Value); err != nil {
				return err
			}
		}
		return nil
	})
}

// Draw returns up to count distinct entries at random. Keys are spread by hash, so a few stripes stand for all.
func (s *Shard) Draw(ctx context.Context, table Table, count int) ([]Entry, error) {
	sizes, err := s.stripeSizes(ctx, table, 0)
	if err != nil {
		return nil, err
	}
	var draws []*redis.KeyValueSliceCmd
	err = s.read(ctx, func(tx redis.Pipeliner) {
		for _, stripe := range rand.Perm(Stripes) {
			if n := min(count, sizes[stripe]); n > 0 {
				draws = append(draws, tx.HRandFieldWithValues(ctx, s.prefix+stripeNames[table][stripe], n))
				count -= n
			}
		}
	})
	var page []Entry
	for _, draw := range draws {
		for _, pair := range draw.Val() {
			page = append(page, table.entry(pair.Key, pair.Value))
		}
	}
	return page, err
}
