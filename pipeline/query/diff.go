package query

import (
	"context"

	"shoal/internal/wire"
	"shoal/pipeline/control"
	"shoal/stages/compare"
	"shoal/stages/fold"
)

// Diff compares every user of v with the same user in other, with both evaluated at the later of their clocks.
func (v *View) Diff(ctx context.Context, other *View) (*compare.Diff, error) {
	from, to := v.folder(), other.folder()
	defer v.generation.ReturnFolder(from)
	defer other.generation.ReturnFolder(to)
	from.Clock = max(from.Clock, to.Clock)
	to.Clock = from.Clock
	comparison := compare.New(v.side(), other.side())
	add := func(before, after fold.Member) error {
		a, err := readForComparison(from, before)
		if err != nil {
			return err
		}
		b, err := readForComparison(to, after)
		if err == nil {
			comparison.Add(wire.String(before.User), a, b)
		}
		return err
	}
	if err := eachPair(ctx, v.generation, other.generation, add); err != nil {
		return nil, err
	}
	err := eachPair(ctx, other.generation, v.generation, func(after, before fold.Member) error {
		if len(before.Row) > 0 {
			return nil // the first pass has compared this user
		}
		return add(before, after)
	})
	if err != nil {
		return nil, err
	}
	diff := comparison.Result()
	diff.SetClocks(timeOf(v.snapshot.Clock()), timeOf(other.snapshot.Clock()))
	return diff, nil
}

func (v *View) side() compare.Side {
	return compare.Side{Name: v.Generation.Name, Schema: v.Plan.Schema(), Slots: v.Generation.Slots, Set: v.Set()}
}

// readForComparison gives the zero User for one who has no row.
func readForComparison(folder *fold.Folder, m fold.Member) (compare.User, error) {
	if len(m.Row) == 0 {
		return compare.User{}, nil
	}
	stored, values, err := folder.ReadMember(m)
	if err != nil {
		return compare.User{}, err
	}
	return compare.User{Segments: stored.Segments, Values: values}, nil
}

// eachPair visits each user of a, with the same user's row in b.
func eachPair(ctx context.Context, a, b *control.Generation, visit func(inA, inB fold.Member) error) error {
	return a.EachPage(ctx, func(page []fold.Member) error {
		users := make([]string, len(page))
		for i, m := range page {
			users[i] = wire.String(m.User)
		}
		twins, err := b.Rows(ctx, users)
		if err != nil {
			return err
		}
		for i := range page {
			if err := visit(page[i], twins[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
