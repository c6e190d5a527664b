package admin

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
	"shoal/state"
)

// Forget records that a user's events so far must count in no generation, now or in any replay,
// and returns once every generation has erased the user.
func (a *Admin) Forget(ctx context.Context, user string) error {
	live, err := a.open(ctx, "")
	if err != nil {
		return err
	}
	rows, err := live.Rows(ctx, []string{user})
	if err != nil {
		return err
	}
	folder := fold.New(live.Plan, live.Entry.Slots)
	folder.Clock = time.Now().UnixMicro()
	if _, _, err := folder.Read([]byte(user), rows[0]); err != nil {
		return err
	}
	erasure := fold.NewErasure([]byte(user), folder.ReadAt()) // an event dated ahead of the wall clock goes too
	value, err := json.Marshal(erasure)
	if err != nil {
		return err
	}
	landed, err := a.Kafka.ProduceOne(ctx, kafka.Batch{
		Partition: topology.ErasuresPartition(a.Pipeline),
		Messages:  []kafka.Message{{Key: []byte(erasure.Digest), Value: value}},
	})
	if err != nil {
		return err
	}
	erased := func() (bool, error) { return a.erasedEverywhere(ctx, landed) }
	if err := a.Retry.Until(ctx, "wait for the erasure", erased); err != nil {
		return err
	}
	return a.Wait(ctx, "")
}

// erasedEverywhere reports whether every shard that holds rows has passed an offset of the erasures topic.
func (a *Admin) erasedEverywhere(ctx context.Context, offset int64) (bool, error) {
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return false, err
	}
	behind := func(shard *state.Progress) bool { return shard.Rows > 0 && shard.Erased <= offset }
	for _, g := range catalog.Generations {
		shards, err := a.Store.Keyspace(g).Progress(ctx)
		if err != nil || !g.Dropping && slices.ContainsFunc(shards, behind) {
			return false, err
		}
	}
	return true, nil
}
