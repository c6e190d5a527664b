package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/learn"
	"shoal/state"
)

// planCarry makes a new candidate one that starts from the live generation's rows.
func (a *Admin) planCarry(ctx context.Context, c *state.Catalog, g *state.Generation, plan *aggregate.Plan) error {
	for _, other := range c.Generations {
		if other.Loading && !other.Dropping && (other.Carry != nil || other.Name == c.Live) {
			return fmt.Errorf("generation %s is still loading; run its replay again to finish it, or drop it", other.Name)
		}
	}
	live, err := control.OpenGeneration(a.Store, c, c.Generations[c.Live])
	if err != nil {
		return err
	}
	if _, err := a.routers(live).Bequeath(ctx, true); err != nil {
		return err
	}
	if err := a.checkCarriedErasures(ctx, live.Entry, g); err != nil {
		return err
	}
	carry := aggregate.NewCarry(live.Plan, plan, 0)
	if len(carry.Kept()) == 0 {
		return errors.New("the edit changes every feature, so there is nothing to carry over; replay in full")
	}
	learner, err := learn.New(g.Spec, plan.Schema())
	if err != nil {
		return err
	}
	origin := topology.MemoOf(c)
	g.Loading = true
	g.Carry = &state.Carry{
		From:          c.Live,
		Spec:          live.Spec.WithoutLookupTables(),
		Began:         origin.Began,
		Since:         origin.Since,
		Archives:      origin.Archives,
		Routed:        map[string]int64{},
		Features:      carry.Kept(),
		Unchanged:     carry.Unchanged(),
		Segmentations: learner.Unaffected(live.Spec, carry.Unchanged()),
	}

	partitions, err := a.Kafka.SourcePartitions(ctx, live.Entry)
	if err != nil {
		return err
	}
	positions, err := live.Keys.Positions(ctx)
	for _, partition := range partitions {
		if g.Topics[partition.Topic] == nil {
			continue
		}
		g.Carry.Routed[topology.Stream(g, partition)] = topology.SourceOffset(live.Entry, positions, partition)
	}
	return err
}

// inherit gives a candidate that has not started what it takes over: a predecessor's erasures, the records that were
// retried and, if it carries them, the live generation's rows. It returns the candidate as it then is.
func (a *Admin) inherit(ctx context.Context, c *state.Catalog, g *state.Generation) (*state.Generation, error) {
	if g.Name == c.Live || g.Topics[topology.ShardTopic(a.Pipeline, g.Name)] != nil {
		return g, nil
	}
	if err := a.inheritErasures(ctx, c, g); err != nil {
		return nil, err
	}
	name := c.Live
	if g.Carry != nil {
		name = g.Carry.From
	}
	earlier, err := a.open(ctx, name)
	if err != nil {
		return nil, err
	}
	if g.Carry != nil {
		if err := a.copyRows(ctx, earlier, g); err != nil {
			return nil, err
		}
	}
	retries, err := a.routers(earlier).Bequeath(ctx, g.Carry != nil)
	if err != nil {
		return nil, err
	}
	for n, retry := range retries {
		err := a.Retry.Do(ctx, "store a retry", func() error { return a.Store.Keyspace(g).SaveRetry(ctx, n, retry) })
		if err != nil {
			return nil, err
		}
	}
	if g.Carry == nil {
		return g, nil
	}
	c, err = a.editGeneration(ctx, g.Name, func(_ *state.Catalog, g *state.Generation) error {
		g.Loading = false
		return nil
	})
	if err != nil {
		return nil, err
	}
	return c.Generations[g.Name], nil
}

// copyRows has the earlier generation's workers copy their shards to g.
func (a *Admin) copyRows(ctx context.Context, earlier *control.Generation, g *state.Generation) error {
	// The first barrier folds all that was routed before the order, and the second writes the cuts' dead letters.
	if err := a.Wait(ctx, earlier.Entry.Name); err != nil {
		return err
	}
	keys := a.Store.Keyspace(g)
	ordered := false
	err := a.Retry.Until(ctx, "carry the rows over", func() (bool, error) {
		shards, err := keys.Progress(ctx)
		if err != nil || !slices.ContainsFunc(shards, func(shard *state.Progress) bool { return shard.Cut == nil }) {
			return true, err
		}
		order, err := earlier.Keys.CarryOrder(ctx)
		if err != nil || ordered && order == g.Name {
			return false, errors.Join(err, a.candidateFailure(ctx, g))
		}
		// A failover may lose the order, so it is given whenever it is missing.
		if err := earlier.Keys.OrderCarry(ctx, g.Name); err != nil {
			return false, err
		}
		_, err = earlier.Keys.Ask(ctx)
		ordered = err == nil
		return false, err
	})
	if err != nil {
		return err
	}
	if err := a.Retry.Do(ctx, "write to Redis", func() error { return earlier.Keys.OrderCarry(ctx, "") }); err != nil {
		return err
	}
	return a.Wait(ctx, earlier.Entry.Name)
}
