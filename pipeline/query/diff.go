package query

import (
	"context"

	"shoal/stages/compare"
	"shoal/stages/fold"
	"shoal/stages/wire"
	"shoal/state"
)

// Diff compares every user of v with the same user in other, with both evaluated at the later of their clocks.
func (v *View) Diff(ctx context.Context, other *View) (*compare.Diff, error) {
	from, to := v.folder(), other.folder()
	defer v.folders.Put(from)
	defer other.folders.Put(to)
	from.Clock = max(from.Clock, to.Clock)
	to.Clock = from.Clock
	comparison := compare.New(v.side(), other.side())
	visit := func(user, before, after []byte) error {
		var a, b compare.User
		if len(before) > 0 {
			stored, values, err := from.Read(user, before)
			if err != nil {
				return err
			}
			a = compare.User{Segments: stored.Segments, Values: values}
		}
		if len(after) > 0 {
			stored, values, err := to.Read(user, after)
			if err != nil {
				return err
			}
			b = compare.User{Segments: stored.Segments, Values: values}
		}
		comparison.Add(wire.String(user), a, b)
		return nil
	}
	for index := range v.Generation.Spec.Shards {
		if err := eachPair(ctx, v.generation.Keys.Shard(index), other.generation.Keys.Shard(index), visit); err != nil {
			return nil, err
		}
	}
	diff := comparison.Result()
	diff.SetClocks(timeOf(v.snapshot.Clock()), timeOf(other.snapshot.Clock()))
	return diff, nil
}

func (v *View) side() compare.Side {
	return compare.Side{Name: v.Generation.Name, Schema: v.Plan.Schema(), Slots: v.Generation.Slots, Set: v.Set()}
}

// eachPair visits each user of either shard with both rows. It holds one shard of one generation in memory.
func eachPair(ctx context.Context, a, b *state.Shard, visit func(user, first, second []byte) error) error {
	var firsts fold.Table
	err := a.Rows.Each(ctx, func(user, row []byte) error {
		firsts.Put(user, row)
		return nil
	})
	if err != nil {
		return err
	}
	err = b.Rows.Each(ctx, func(user, second []byte) error {
		first, _ := firsts.Get(user)
		defer firsts.Put(user, nil)
		return visit(user, first, second)
	})
	for user, first := range firsts.All() {
		if err == nil && len(first) > 0 {
			err = visit(user, first, nil)
		}
	}
	return err
}
