package admin

import (
	"context"
	"fmt"

	"shoal/pipeline/topology"
	"shoal/state"
)

// Drop deletes a generation that is not live: its keys, topics and groups. It cancels the generation's promotion.
func (a *Admin) Drop(ctx context.Context, generation string) error {
	catalog, err := a.editGeneration(ctx, generation, func(c *state.Catalog, g *state.Generation) error {
		if g.Name == c.Live {
			return fmt.Errorf("generation %s is live; promote another first", g.Name)
		}
		g.Dropping = true
		if c.Promoting == g.Name {
			c.Promoting = ""
			c.Term++ // a new term undoes any freeze or seal
		}
		return nil
	})
	if err != nil {
		return err
	}
	return a.finishDrop(ctx, catalog, catalog.Generations[generation])
}

// finishDrop deletes what is left of a generation that is marked as being dropped.
func (a *Admin) finishDrop(ctx context.Context, catalog *state.Catalog, g *state.Generation) error {
	generation := g.Name
	if err := a.deleteGroup(ctx, topology.RouterGroup(a.Pipeline, generation)); err != nil {
		return err
	}
	if err := a.deleteGroup(ctx, topology.WorkerGroup(a.Pipeline, generation)); err != nil {
		return err
	}
	topics := []string{topology.RejectsTopic(a.Pipeline, generation), topology.ShardTopic(a.Pipeline, generation)}
	for _, topic := range topics {
		err := a.Retry.Do(ctx, "delete topic "+topic, func() error { return a.Kafka.Client.DeleteTopic(ctx, topic) })
		if err != nil {
			return err
		}
	}
	if err := a.lookups().Delete(ctx, catalog, g); err != nil {
		return err
	}
	keys := a.Store.Keyspace(g)
	if err := a.Retry.Do(ctx, "delete keys", func() error { return keys.Delete(ctx) }); err != nil {
		return err
	}
	_, err := a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		delete(c.Generations, generation)
		return nil
	})
	return err
}

// deleteGroup waits for the group's members to leave.
func (a *Admin) deleteGroup(ctx context.Context, group string) error {
	return a.Retry.Until(ctx, "delete group "+group, func() (bool, error) {
		members, err := a.Kafka.Client.Members(ctx, group)
		if err != nil || len(members) > 0 {
			return false, err
		}
		return true, a.Kafka.Client.DeleteGroup(ctx, group)
	})
}
