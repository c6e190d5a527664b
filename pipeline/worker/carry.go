package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"shoal/internal/wire"
	"shoal/pipeline/control"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/state"
)

// carrier is a worker's part in a replay that carries rows over. The worker copies its own shard between two
// commits, so the copy includes exactly the events before its marks.
type carrier struct {
	catalog control.Catalog
	// turn lets one of a process's shards copy at a time, so that each pauses only for its own rows.
	turn *sync.Mutex

	lookAt time.Time
	asked  int64
}

// turnPace is how often a shard tries for its turn.
const turnPace = 20 * time.Millisecond

func (w *Worker) carryDue() (at time.Time, wanted bool) {
	if w.snapshot.Asked != w.carrier.asked { // an order comes with a request for a barrier
		return time.Time{}, true
	}
	return w.carrier.lookAt, true
}

// carry obeys an order to copy the rows, if there is one. A candidate's failure must not stop this generation.
func (w *Worker) carry(ctx context.Context) error {
	w.carrier.asked = w.snapshot.Asked
	w.carrier.lookAt = control.NextTick(checkPace)
	name, err := control.Get(ctx, w.retry, "read the orders", w.generation.Keys.CarryOrder)
	if err != nil || name == "" || w.catchingUp() {
		return err
	}
	if !w.carrier.turn.TryLock() {
		w.carrier.lookAt = time.Now().Add(turnPace)
		return nil
	}
	defer w.carrier.turn.Unlock()
	target, err := w.awaitingCopy(ctx, name)
	if err != nil || target == nil {
		return err
	}
	if err := w.flushAll(ctx); err != nil {
		return err
	}
	err = w.copyRows(ctx, target)
	if err == nil || ctx.Err() != nil || errors.Is(err, state.ErrFenced) {
		return ctx.Err() // whoever holds the shards now tries again
	}
	w.log.Error("cannot carry the rows over", zap.String("to", name), zap.Error(err))
	failure := fmt.Sprintf("shard %d cannot carry its rows over: %v", w.index, err)
	return w.retry.Do(ctx, "write to Redis", func() error { return target.Keys.SetFailure(ctx, failure) })
}

// awaitingCopy returns the named generation, or nil if it needs nothing from this shard.
func (w *Worker) awaitingCopy(ctx context.Context, name string) (*control.Generation, error) {
	catalog, err := w.carrier.catalog.Read(ctx)
	if err != nil {
		return nil, err
	}
	entry := catalog.Generations[name]
	if entry == nil || entry.Dropping || !entry.Loading || entry.Carry == nil {
		return nil, nil
	}
	store := w.carrier.catalog.Store
	shards, err := control.Get(ctx, w.retry, "read the shards' progress", store.Keyspace(entry).Progress)
	if err != nil || shards[w.index].Cut != nil {
		return nil, err
	}
	return control.OpenGeneration(store, catalog, entry)
}

// shardCopy is a copy in the making.
type shardCopy struct {
	retry    control.Retrier
	owner    *state.Owner
	progress *state.Progress
	writes   state.Writes
}

func (w *Worker) copyRows(ctx context.Context, target *control.Generation) error {
	copied, err := w.beginCopy(ctx, target)
	if err != nil || copied == nil {
		return err
	}
	parts := storedParts{}
	err = w.owner.Each(ctx, state.Parts, func(key, value []byte) error {
		parts[wire.String(key)] = value
		return nil
	})
	if err != nil {
		return err
	}

	cut := w.cut(target.Entry)
	carry := aggregate.NewCarry(w.generation.Plan, target.Plan, cut.Clock)
	converter := fold.NewCarrier(carry, w.generation.Entry.Slots, target.Entry.Slots, target.Entry.Carry.Segmentations)
	shard := fold.NewShard(parts)
	err = w.owner.Each(ctx, state.Rows, func(user, head []byte) error {
		row, segments, err := converter.Row(shard, user, head)
		if err != nil || row == nil {
			return err
		}
		for slot, id := range segments {
			copied.progress.Move(slot, 0, id)
		}
		return copied.put(ctx, user, row)
	})
	if err != nil {
		return err
	}
	copied.progress.Cut = cut
	copied.progress.Erased = w.progress.Erased
	copied.progress.Timeline = w.progress.Timeline
	return copied.commit(ctx)
}

// beginCopy claims the target's shard and empties it of any earlier attempt. It returns nil if no copy is wanted.
func (w *Worker) beginCopy(ctx context.Context, target *control.Generation) (*shardCopy, error) {
	owner, claimed, err := target.Keys.Shard(w.index).Claim(ctx, target.Term, nil)
	if err != nil || claimed.Progress.Cut != nil {
		return nil, err
	}
	// A drop that has already deleted the keys cannot fence this claim.
	catalog, err := w.carrier.catalog.Read(ctx)
	if err != nil {
		return nil, err
	}
	entry := catalog.Generations[target.Entry.Name]
	if entry == nil || entry.Dropping {
		return nil, target.Keys.Delete(ctx)
	}
	copied := &shardCopy{retry: w.retry, owner: owner, progress: &state.Progress{Marks: map[string][]int64{}}}
	err = owner.Each(ctx, state.Rows, func(user, _ []byte) error { return copied.put(ctx, user, nil) })
	if err != nil {
		return nil, err
	}
	return copied, copied.commit(ctx)
}

// cut says which records the rows include. The routers had passed Routed before the order, so all that is before
// it counts as included, whether or not it had an event for this shard.
func (w *Worker) cut(target *state.Generation) *state.Cut {
	cut := &state.Cut{Clock: w.snapshot.Clock(), Before: map[string]int64{}}
	maps.Copy(cut.Before, target.Carry.Routed)
	for stream, marks := range w.progress.Marks {
		cut.Before[stream] = max(cut.Before[stream], slices.Max(marks))
	}
	return cut
}

func (c *shardCopy) put(ctx context.Context, user, row []byte) error {
	c.writes.PutRow(user, row, 0)
	if c.writes.Size() < flushBytes {
		return nil
	}
	return c.commit(ctx)
}

func (c *shardCopy) commit(ctx context.Context) error {
	defer c.writes.Reset()
	return c.retry.Do(ctx, "copy rows", func() error { return c.owner.Commit(ctx, &c.writes, c.progress, 0, nil) })
}

// storedParts holds all of a shard's parts, by key. One scan is far quicker than a read for each user.
type storedParts map[string][]byte

// Load implements fold.Parts.
func (s storedParts) Load(user []byte, numbers []uint32) ([][]byte, error) {
	values := make([][]byte, len(numbers))
	for i, number := range numbers {
		values[i] = s[string(state.PartKey(nil, user, number))]
	}
	return values, nil
}
