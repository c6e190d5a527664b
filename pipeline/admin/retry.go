package admin

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/router"
	"shoal/pipeline/topology"
	"shoal/state"
)

// routers returns a generation's routers, for reading records as they do.
func (a *Admin) routers(g *control.Generation) *router.Group {
	return &router.Group{
		Generation: g,
		Kafka:      a.Kafka,
		Retry:      a.Retry,
		Registry:   a.Registry(),
		Lookups:    a.lookups().Open(g.Entry),
		Log:        a.Log,
	}
}

// checkApplied refuses a spec that the pipeline has never had, since its corrections would go unused.
func checkApplied(c *state.Catalog, s *spec.Spec) error {
	for _, g := range c.Generations {
		if sameSpec(g.Spec, s) {
			return nil
		}
	}
	if slices.Contains(c.Superseded, state.SpecDigest(s)) {
		return nil
	}
	plan, err := Compile(s)
	if err != nil {
		return err
	}
	if err := checkEdit(c.Generations[c.Live], plan); err != nil {
		return err
	}
	return control.ApplyFirst.Errorf("dead letters are read under the current spec, and this one has not been applied")
}

// RetryDeadLetters gives every generation those of the dead letters' records that it lacks and can now read.
// It says what became of them in the live one. Wait returns once they count.
func (a *Admin) RetryDeadLetters(ctx context.Context, given *spec.Spec) (*router.Retried, error) {
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	if err := checkApplied(catalog, given); err != nil {
		return nil, err
	}
	var generations []*control.Generation
	for _, name := range slices.Sorted(maps.Keys(catalog.Generations)) {
		entry := catalog.Generations[name]
		if entry.Dropping {
			continue
		}
		if entry.Topics[topology.ShardTopic(a.Pipeline, name)] == nil {
			return nil, fmt.Errorf("generation %s has not started yet; let its replay finish, or drop it", name)
		}
		g, err := control.OpenGeneration(a.Store, catalog, entry)
		if err != nil {
			return nil, err
		}
		generations = append(generations, g)
	}
	var live *router.Retried
	for _, g := range generations {
		retried, err := a.routers(g).RetryDeadLetters(ctx)
		if err != nil {
			return nil, fmt.Errorf("generation %s: %w", g.Entry.Name, err)
		}
		if g.Live {
			live = retried
		}
	}
	return live, nil
}
