package pipeline

import (
	"context"
	"fmt"
	"slices"
	"time"

	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/stages/learn"
	"shoal/stages/wire"
	"shoal/state"
)

// Promote makes a candidate live, and returns once the differences are published. It only records the
// intent: the candidate's trainer does the rest, so a kill of either is recovered from.
func (p *Pipeline) Promote(ctx context.Context, generation string) error {
	_, err := p.editCatalog(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			return nil
		}
		switch g, err := pick(c, generation); {
		case err != nil || g.Name == c.Live:
			return err
		case c.Promoting != "" && c.Promoting != g.Name:
			return fmt.Errorf("generation %s is being promoted; wait for that, or drop it", c.Promoting)
		case g.Dropping:
			return fmt.Errorf("generation %s is being dropped", g.Name)
		case g.Loading || g.Topics[ShardTopic(p.name, g.Name)] == nil:
			return fmt.Errorf("the replay of generation %s has not finished; run it again to resume", g.Name)
		case !g.Until.IsZero():
			return fmt.Errorf("generation %s stops at %s, so it cannot be live; replay without --until", g.Name, g.Until.Format(time.RFC3339))
		default:
			c.Promoting = g.Name
			return nil
		}
	})
	if err != nil {
		return err
	}
	err = p.retry(ctx, "wait for the promotion", func() error {
		c, err := p.store.Catalog(ctx)
		switch {
		case err != nil || c.Live == generation:
			return err
		case c.Promoting != generation:
			return fmt.Errorf("generation %s was dropped", generation)
		}
		return until(false, p.candidateFailure(ctx, c.Generations[generation]))
	})
	if err != nil {
		return err
	}
	return p.Wait(ctx, generation)
}

func (p *Pipeline) candidateFailure(ctx context.Context, g *state.Generation) error {
	failure, err := p.store.Build(g).Failure(ctx)
	if err != nil || failure == "" {
		return err
	}
	return fmt.Errorf("generation %s has stopped: %s", g.Name, failure)
}

// promote runs after a barrier. Each step can be repeated, so the next trainer may start it over.
func (t *trainer) promote(ctx context.Context) error {
	view, err := get(ctx, t.Pipeline, "read the live generation", func(ctx context.Context) (*View, error) { return t.View(ctx, "") })
	if err != nil {
		return err
	}
	stillMine := func(c *state.Catalog) bool { return c.Term == t.term && c.Promoting == t.Generation.Name }
	if !stillMine(view.Catalog) {
		return errRestarting
	}
	if t.control.Matched <= t.term {
		if err := t.matchIDs(ctx, view); err != nil {
			return err
		}
	}
	if err := t.swept(ctx, t.state, t.control.Rush, nil, func() error { return nil }); err != nil {
		return err
	}
	for index := range t.Spec.Shards {
		if err := t.retry(ctx, "seal a shard", func() error { return view.state.Shard(index).Seal(ctx, t.term) }); err != nil {
			return err
		}
	}
	_, err = t.editCatalog(ctx, func(c *state.Catalog) error {
		if stillMine(c) {
			c.Live, c.Promoting, c.Term = t.Generation.Name, "", c.Term+1
			t.log.Info("promoted")
		}
		return nil
	})
	return err
}

// matchIDs gives the candidate's segments the live ids that their members have, and new ones to the rest.
func (t *trainer) matchIDs(ctx context.Context, live *View) error {
	// The live trainer must mint no id from here on.
	if err := t.retry(ctx, "stop the live trainer", func() error { return live.state.Freeze(ctx, t.term) }); err != nil {
		return err
	}
	frozen, err := get(ctx, t.Pipeline, "read the live models", func(ctx context.Context) (*news, error) { return readNews(ctx, live.state, live.news) })
	if err != nil {
		return err
	}
	announced, err := t.readAnnouncements(ctx)
	if err != nil {
		return err
	}
	members, err := t.sample(ctx, fold.SampleUsers, rowsOf)
	if err != nil {
		return err
	}
	users, _, err := t.folder.Users(members)
	if err != nil {
		return err
	}
	pairings, err := t.pair(ctx, live, users)
	if err != nil {
		return err
	}
	if t.learner, err = learn.New(t.Spec, t.plan.Schema()); err != nil {
		return err
	}
	t.learner.Resume(frozen.set, announced.lastIDs())
	outcome, _ := t.learner.Promote(t.set, pairings, t.at())
	outcome.Adopted, t.control.Matched = true, t.term+1
	if err := t.adopt(ctx, outcome); err != nil {
		return err
	}
	t.control.Refit.Settings = "" // the report still has the provisional ids
	return t.save(ctx, nil, nil)
}

// pair finds each user's live segment, and the one that the candidate's models give.
func (t *trainer) pair(ctx context.Context, live *View, users []feature.User) (map[string]learn.Pairing, error) {
	slices.SortStableFunc(users, func(a, b feature.User) int { return t.shardOf(a.ID) - t.shardOf(b.ID) })
	pairings := map[string]learn.Pairing{}
	var stored fold.Stored
	for rest := users; len(rest) > 0; {
		shard, ids := t.shardOf(rest[0].ID), []string(nil)
		for ; len(rest) > 0 && t.shardOf(rest[0].ID) == shard && len(ids) < loadChunk; rest = rest[1:] {
			ids = append(ids, rest[0].ID)
		}
		rows, err := t.loadRows(ctx, live.state.Shard(shard), ids)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			if err := stored.Read(row, len(live.Generation.Slots)); err != nil {
				return nil, err
			}
			for slot, name := range live.Generation.Slots {
				pairings[name] = learn.Pairing{Live: append(pairings[name].Live, stored.Segments[slot])}
			}
		}
	}
	for name, pairing := range pairings {
		if t.set.Model(name) == nil {
			delete(pairings, name)
			continue
		}
		candidate, err := t.set.Segments(t.plan.Schema(), name, users)
		if err != nil {
			return nil, err
		}
		pairings[name] = learn.Pairing{Live: pairing.Live, Candidate: candidate}
	}
	return pairings, nil
}

func (b *build) shardOf(user string) int { return fold.ShardOf(wire.View(user), b.Spec.Shards) }
