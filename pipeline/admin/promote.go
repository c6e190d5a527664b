package admin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/state"
)

// Promote makes a candidate live, and returns once the differences are published. It only records the
// intent: the candidate's trainer does the rest, so a kill of either is recovered from.
func (a *Admin) Promote(ctx context.Context, generation string) error {
	ledger, err := a.Kafka.ReadLedger(ctx, a.Pipeline)
	if err != nil {
		return err
	}
	_, err = a.editGeneration(ctx, generation, func(c *state.Catalog, g *state.Generation) error {
		return a.markPromoting(c, g, ledger)
	})
	if err != nil {
		return err
	}
	err = a.Retry.Until(ctx, "wait for the promotion", func() (bool, error) {
		c, err := a.Store.Catalog(ctx)
		switch {
		case err != nil || c.Live == generation:
			return true, err
		case c.Promoting != generation:
			return false, fmt.Errorf("generation %s was dropped", generation)
		}
		return false, a.candidateFailure(ctx, c.Generations[generation])
	})
	if err != nil {
		return err
	}
	return a.Wait(ctx, generation)
}

func (a *Admin) markPromoting(c *state.Catalog, g *state.Generation, ledger *control.Ledger) error {
	obeyedNow := func(e control.Erasure) bool { return e.AppliesTo(c.Generations[c.Live]) }
	switch {
	case g.Name == c.Live:
		return nil
	case c.Promoting != "" && c.Promoting != g.Name:
		return fmt.Errorf("generation %s is being promoted; wait for that, or drop it", c.Promoting)
	case g.Dropping:
		return fmt.Errorf("generation %s is being dropped", g.Name)
	case g.Loading || g.Topics[topology.ShardTopic(a.Pipeline, g.Name)] == nil:
		return fmt.Errorf("the replay of generation %s has not finished; run it again to resume", g.Name)
	case slices.ContainsFunc(ledger.Lacking(g, ledger.Erasures), obeyedNow):
		return fmt.Errorf("generation %s was built before `succeeds` was added, and would bring forgotten users back; "+
			"replay its spec as a new generation", g.Name)
	case !g.Until.IsZero():
		return control.ReplayToTheEnd.Errorf("generation %s stops at %s, so it cannot be live",
			g.Name, g.Until.Format(time.RFC3339))
	}
	c.Promoting = g.Name
	return nil
}
