package pipeline

import (
	"context"
	"encoding/json"
	"slices"

	"shoal/pipeline/broker"
	"shoal/stages/fold"
	"shoal/state"
)

// Forget records that a user's events so far must count in no generation, now or in any replay,
// and returns once every generation has erased the user.
func (p *Pipeline) Forget(ctx context.Context, user string) error {
	v, err := p.View(ctx, "")
	if err != nil {
		return err
	}
	row, err := v.row(ctx, user)
	if err != nil {
		return err
	}
	f := fold.New(v.Plan, v.Generation.Slots)
	f.Clock = nowMicros()
	if _, _, err := f.Read([]byte(user), row); err != nil {
		return err
	}
	erasure := fold.NewErasure([]byte(user), f.ReadAt()) // an event dated ahead of the wall clock goes too
	value, err := json.Marshal(erasure)
	if err != nil {
		return err
	}
	landed, err := p.produceOne(ctx, broker.Batch{Partition: broker.Partition{Topic: erasuresTopic(p.name)}, Messages: []broker.Message{{Key: []byte(erasure.Digest), Value: value}}})
	if err != nil {
		return err
	}
	err = p.retry(ctx, "wait for the erasure", func() error {
		catalog, err := p.store.Catalog(ctx)
		if err != nil {
			return err
		}
		for _, g := range catalog.Generations {
			shards, err := p.store.Build(g).Progress(ctx)
			if err != nil || slices.ContainsFunc(shards, func(s *state.Progress) bool { return !g.Dropping && s.Rows > 0 && s.Erased <= landed }) {
				return until(false, err)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return p.Wait(ctx, "")
}
