package control

import (
	"context"
	"maps"
	"slices"

	"shoal/internal/num"
	"shoal/stages/fold"
	"shoal/stages/wire"
	"shoal/state"
)

// SampleRows returns the generation's standard sample of users, with their rows.
func (g *Generation) SampleRows(ctx context.Context) ([]fold.Member, error) {
	return g.sample(ctx, fold.SampleUsers, func(shard *state.Shard) state.Hash { return shard.Rows })
}

// SampleExamples returns the generation's standard sample of labelled users, with their training examples.
func (g *Generation) SampleExamples(ctx context.Context) ([]fold.Member, error) {
	return g.sample(ctx, fold.SampleExamples, func(shard *state.Shard) state.Hash { return shard.Examples })
}

// sample reads as few shards as fill the sample.
func (g *Generation) sample(ctx context.Context, limit int, of func(*state.Shard) state.Hash) ([]fold.Member, error) {
	sample := fold.NewSample(limit, g.Spec.Shards)
	for index := 0; index < g.Spec.Shards && !sample.Full(); index++ {
		err := of(g.Keys.Shard(index)).Each(ctx, func(user, row []byte) error {
			sample.Offer(user, row)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sample.Members(), nil
}

// rowsInRead bounds one read of rows.
const rowsInRead = 5000

// Rows returns each user's row, whatever their shard. It is empty for an unknown user.
func (g *Generation) Rows(ctx context.Context, users []string) ([][]byte, error) {
	places := map[int][]int{}
	for i, user := range users {
		shard := fold.ShardOf(wire.View(user), g.Spec.Shards)
		places[shard] = append(places[shard], i)
	}
	rows := make([][]byte, len(users))
	for _, shard := range slices.Sorted(maps.Keys(places)) {
		for some := range slices.Chunk(places[shard], rowsInRead) {
			read, err := g.Keys.Shard(shard).Rows.Get(ctx, num.Pick(users, some))
			if err != nil {
				return nil, err
			}
			for j, i := range some {
				rows[i] = read[j]
			}
		}
	}
	return rows, nil
}
