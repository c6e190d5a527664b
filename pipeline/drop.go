package pipeline

import (
	"context"
	"fmt"

	"shoal/state"
)

// Drop deletes a generation that is not live: its keys, topic and groups. It cancels the generation's promotion.
func (p *Pipeline) Drop(ctx context.Context, generation string) error {
	catalog, err := p.editCatalog(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			return nil
		}
		g, err := pick(c, generation)
		if err != nil {
			return err
		}
		if g.Name == c.Live {
			return fmt.Errorf("generation %s is live; promote another first", g.Name)
		}
		if g.Dropping = true; c.Promoting == g.Name {
			c.Promoting, c.Term = "", c.Term+1 // a new term undoes any freeze or seal
		}
		return nil
	})
	if err != nil {
		return err
	}
	groups := []string{RouterGroup(p.name, generation), WorkerGroup(p.name, generation)}
	for _, group := range groups {
		err := p.retry(ctx, "delete group "+group, func() error {
			if members, err := p.kafka.Members(ctx, group); err != nil || len(members) > 0 {
				return until(false, err)
			}
			return p.kafka.DeleteGroup(ctx, group)
		})
		if err != nil {
			return err
		}
	}
	if err := p.retry(ctx, "delete the shard topic", func() error { return p.kafka.DeleteTopic(ctx, ShardTopic(p.name, generation)) }); err != nil {
		return err
	}
	if err := p.retry(ctx, "delete keys", func() error { return p.store.Build(catalog.Generations[generation]).Delete(ctx) }); err != nil {
		return err
	}
	_, err = p.editCatalog(ctx, func(c *state.Catalog) error {
		delete(c.Generations, generation)
		return nil
	})
	return err
}
