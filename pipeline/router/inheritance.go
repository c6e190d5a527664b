package router

import (
	"context"
	"errors"
	"fmt"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/sharding"
	"shoal/state"
)

// inheritance is what a generation took over from an earlier one before it read anything. It is immutable.
type inheritance struct {
	retries state.Retries
	// cuts are by shard, and nil unless the generation carries rows over.
	cuts []cut
	// lastCut is the latest of the shards' cuts in each stream.
	lastCut map[string]int64
}

type cut struct {
	before map[string]int64
	carry  *aggregate.Carry
}

func (g *Group) readInheritance(ctx context.Context) (*inheritance, error) {
	retries, err := control.Get(ctx, g.Retry, "read the retries", g.Generation.Keys.Retries)
	inherited := &inheritance{retries: retries, lastCut: map[string]int64{}}
	carried := g.Generation.Entry.Carry
	if err != nil || carried == nil {
		return inherited, err
	}
	oldPlan, err := aggregate.Compile(carried.Spec)
	if err != nil {
		return nil, err
	}
	shards, err := control.Get(ctx, g.Retry, "read the shards' progress", g.Generation.Keys.Progress)
	if err != nil {
		return nil, err
	}
	byClock := map[int64]*aggregate.Carry{}
	for index, shard := range shards {
		if shard.Cut == nil {
			return nil, fmt.Errorf("the rows that shard %d carried over have gone from Redis; "+
				"restore it from a backup, or drop generation %s and replay", index, g.Generation.Entry.Name)
		}
		clock := shard.Cut.Clock
		if byClock[clock] == nil {
			byClock[clock] = aggregate.NewCarry(oldPlan, g.Generation.Plan, clock)
		}
		inherited.cuts = append(inherited.cuts, cut{before: shard.Cut.Before, carry: byClock[clock]})
		for stream, offset := range shard.Cut.Before {
			inherited.lastCut[stream] = max(inherited.lastCut[stream], offset)
		}
	}
	return inherited, nil
}

// carryFor returns the conversion that the user's row went through, if the row already includes the record.
func (i *inheritance) carryFor(user []byte, stream string, offset int64) *aggregate.Carry {
	if i.cuts == nil || offset >= i.lastCut[stream] {
		return nil
	}
	c := &i.cuts[sharding.Of(user, len(i.cuts))]
	if offset >= c.before[stream] {
		return nil
	}
	return c.carry
}

// readAsRouted is readEvents with the lookups of the record's offset, or else those with which an earlier
// generation retried it.
func (r *Router) readAsRouted(ctx context.Context, source source, record *kafka.Record, latest int64) error {
	r.lookups.Seek(kafka.Partition{Topic: record.Topic, Index: int(record.Partition)}, record.Offset)
	verdict := r.readEvents(ctx, source, record, latest)
	if verdict == nil || len(r.inherited.retries) == 0 || !isReject(verdict) {
		return verdict
	}
	key := topology.RecordKey(r.generation.Entry, record, source.name)
	retried := r.inherited.retries.Find(key, state.RetryInherited)
	if retried == nil {
		return verdict
	}
	r.lookups.Use(retried.Lookups)
	return r.readEvents(ctx, source, record, latest)
}

func isReject(verdict error) bool {
	_, rejected := errors.AsType[*decode.Reject](verdict)
	return rejected
}

// addEvents batches the events that were last read, as those of the stream's record at offset, under the given
// sequence number. Where a carried row includes that record, they feed only a portion of the features.
func (r *Router) addEvents(stream string, offset, sequence int64, portion state.Portion) {
	for _, e := range r.packed.events {
		event := e.event
		carry := r.inherited.carryFor(e.user, stream, offset)
		switch {
		case carry == nil && portion == state.CarriedFeatures:
			continue
		case carry != nil && portion == state.CarriedFeatures:
			r.restricted = carry.Carried(r.restricted[:0], event)
			event = r.restricted
		case carry != nil && portion == state.FilledFeatures:
			r.restricted = carry.Added(r.restricted[:0], event)
			event = r.restricted
		}
		r.batcher.Add(sequence, e.user, event)
	}
}
