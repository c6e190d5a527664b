package pipeline

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/wire"
	"shoal/state"
)

func rowsOf(s *state.Shard) state.Hash     { return s.Rows }
func examplesOf(s *state.Shard) state.Hash { return s.Examples }

// sampleOf reads as few shards as give the generation's standard sample.
func sampleOf(ctx context.Context, b *state.Build, g *state.Generation, limit int, hashOf func(*state.Shard) state.Hash) ([]fold.Member, error) {
	sample := fold.NewSample(limit, g.Spec.Shards)
	for index := 0; index < g.Spec.Shards && !sample.Full(); index++ {
		err := hashOf(b.Shard(index)).Each(ctx, func(user, row []byte) error {
			sample.Offer(user, row)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return sample.Members(), nil
}

func (t *trainer) sample(ctx context.Context, limit int, hashOf func(*state.Shard) state.Hash) ([]fold.Member, error) {
	return get(ctx, t.Pipeline, "sample users", func(ctx context.Context) ([]fold.Member, error) {
		return sampleOf(ctx, t.state, t.Generation, limit, hashOf)
	})
}

// draw picks a mini-batch of users, not of events, so that heavy users do not own the centroids.
// Users are spread over shards by hash, so a few shards at random stand for all.
func (t *trainer) draw(ctx context.Context) ([]feature.User, error) {
	var members []fold.Member
	for _, index := range rand.Perm(t.Spec.Shards) {
		if len(members) >= learn.BatchSize {
			break
		}
		page, err := get(ctx, t.Pipeline, "sample users", func(ctx context.Context) (state.Page, error) {
			return t.state.Shard(index).Rows.Draw(ctx, learn.BatchSize/min(t.Spec.Shards, 8))
		})
		if err != nil {
			return nil, err
		}
		for user, row := range page.All() {
			members = append(members, fold.Member{User: user, Row: row})
		}
	}
	slices.SortFunc(members, func(a, b fold.Member) int { return bytes.Compare(a.User, b.User) }) // a small population is then learned from repeatably
	users, _, err := t.folder.Users(members)
	return users, err
}

// examples returns the labelled users, each as they were when labelled, or else as they are now.
func (t *trainer) examples(ctx context.Context) ([]feature.Example, error) {
	members, err := t.sample(ctx, fold.SampleExamples, examplesOf)
	if err != nil {
		return nil, err
	}
	examples, early := make([]feature.Example, len(members)), map[int][]int{}
	for i, m := range members {
		if examples[i], err = t.folder.Example(m.User, m.Row); err != nil {
			return nil, err
		}
		if !examples[i].Active {
			shard := fold.ShardOf(m.User, t.Spec.Shards)
			early[shard] = append(early[shard], i)
		}
	}
	for shard, indexes := range early {
		users := make([]string, len(indexes))
		for j, i := range indexes {
			users[j] = examples[i].ID
		}
		rows, err := t.loadRows(ctx, t.state.Shard(shard), users)
		if err != nil {
			return nil, err
		}
		for j, i := range indexes {
			if examples[i], err = t.folder.CurrentExample(wire.View(users[j]), rows[j]); err != nil {
				return nil, err
			}
		}
	}
	return slices.DeleteFunc(examples, func(e feature.Example) bool { return !e.Active }), nil
}

func (p *Pipeline) loadRows(ctx context.Context, shard *state.Shard, users []string) ([][]byte, error) {
	return get(ctx, p, "load rows", func(ctx context.Context) ([][]byte, error) { return shard.Rows.Get(ctx, users) })
}
