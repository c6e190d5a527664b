package control

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"shoal/internal/num"
	"shoal/internal/wire"
	"shoal/stages/fold"
	"shoal/stages/panel"
	"shoal/stages/sharding"
	"shoal/state"
)

// rowsInRead bounds one read of rows.
const rowsInRead = 5000

// The methods here return members that carry their parts, for Folder.ReadMember and Folder.Users.
// Those may yet read shared keys from Redis, under the ctx given here.

// Rows returns each user's row, whatever their shard. The row is empty for an unknown user.
func (g *Generation) Rows(ctx context.Context, users []string) ([]fold.Member, error) {
	return g.rows(ctx, users, (*fold.Folder).NeedsToRead)
}

func (g *Generation) rows(ctx context.Context, users []string, of needs) ([]fold.Member, error) {
	places := map[int][]int{}
	for i, user := range users {
		shard := sharding.Of(wire.View(user), g.Spec.Shards)
		places[shard] = append(places[shard], i)
	}
	members := make([]fold.Member, len(users))
	for _, shard := range slices.Sorted(maps.Keys(places)) {
		for some := range slices.Chunk(places[shard], rowsInRead) {
			heads, err := g.Keys.Shard(shard).Get(ctx, state.Rows, num.Pick(users, some))
			if err != nil {
				return nil, err
			}
			read, err := g.withNeeded(ctx, shard, heads, of)
			if err != nil {
				return nil, err
			}
			for j, i := range some {
				members[i] = read[j]
			}
		}
	}
	return members, nil
}

// EachPage visits all of the generation's rows, a few thousand of one shard at a time.
func (g *Generation) EachPage(ctx context.Context, visit func(page []fold.Member) error) error {
	for shard := range g.Spec.Shards {
		err := g.Keys.Shard(shard).Pages(ctx, state.Rows, func(heads []state.Entry) error {
			page, err := g.withParts(ctx, shard, heads)
			if err != nil {
				return err
			}
			return visit(slices.DeleteFunc(page, isGone))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// isGone is true of a user who was dropped between two reads.
func isGone(m fold.Member) bool { return len(m.Row) == 0 }

// DrawRows returns up to count distinct users of a shard at random.
func (g *Generation) DrawRows(ctx context.Context, shard, count int) ([]fold.Member, error) {
	heads, err := g.Keys.Shard(shard).Draw(ctx, state.Rows, count)
	if err != nil {
		return nil, err
	}
	return g.withParts(ctx, shard, heads)
}

// SampleRows returns the generation's standard sample of users, sorted by id.
func (g *Generation) SampleRows(ctx context.Context) ([]fold.Member, error) {
	members, err := g.sample(ctx, state.Rows, fold.SampleUsers, 1)
	if err != nil {
		return nil, err
	}
	heads := make([][]state.Entry, g.Spec.Shards)
	for _, m := range members {
		shard := sharding.Of(m.User, g.Spec.Shards)
		heads[shard] = append(heads[shard], state.Entry{Key: m.User, Value: m.Row})
	}
	members = members[:0]
	for shard := range heads {
		for some := range slices.Chunk(heads[shard], rowsInRead) {
			read, err := g.withParts(ctx, shard, some)
			if err != nil {
				return nil, err
			}
			members = append(members, read...)
		}
	}
	slices.SortFunc(members, func(a, b fold.Member) int { return bytes.Compare(a.User, b.User) })
	return members, nil
}

// sample reads as few shards as fill the sample. It takes only users whom a panel of that share admits.
func (g *Generation) sample(ctx context.Context, table state.Table, limit int, share float64) ([]fold.Member, error) {
	sample := fold.NewSample(limit, g.Spec.Shards)
	for shard := 0; shard < g.Spec.Shards && !sample.Full(); shard++ {
		err := g.Keys.Shard(shard).Each(ctx, table, func(user, value []byte) error {
			if panel.Admits(user, share) {
				sample.Offer(user, value)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sample.Members(), nil
}
