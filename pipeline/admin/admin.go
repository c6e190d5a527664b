// Package admin owns what an operator does to a pipeline: start it, edit it, accept a loss, replay, promote,
// drop, forget, pin and wait. Each call records an intent that the running processes carry out, so it can be repeated
// after a kill.
package admin

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/lookups"
	"shoal/stages/aggregate"
	"shoal/stages/decode"
	"shoal/stages/learn"
	"shoal/state"
)

// Admin changes one pipeline.
type Admin struct {
	Pipeline string
	Store    *state.Store
	Catalog  control.Catalog
	Kafka    control.Kafka
	Retry    control.Retrier
	Log      *zap.Logger
	// Registry gives what resolves the schemas of framed records, which may be nil.
	Registry func() decode.Registry
	// CheckUpgraded fails while Redis holds the pipeline in an earlier format, which must not be taken for a loss.
	CheckUpgraded func(context.Context) error
}

func (a *Admin) lookups() lookups.Servers {
	return lookups.Servers{Store: a.Store, Kafka: a.Kafka, Retry: a.Retry, Registry: a.Registry(), Log: a.Log}
}

// open returns the named generation, or the live one if the name is empty.
func (a *Admin) open(ctx context.Context, generation string) (*control.Generation, error) {
	catalog, err := a.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := catalog.Find(generation)
	if err != nil {
		return nil, err
	}
	return control.OpenGeneration(a.Store, catalog, entry)
}

// editGeneration edits the catalog and one generation in it.
func (a *Admin) editGeneration(
	ctx context.Context, name string, edit func(*state.Catalog, *state.Generation) error,
) (*state.Catalog, error) {
	return a.Catalog.Edit(ctx, func(c *state.Catalog) error {
		if len(c.Generations) == 0 {
			return nil // Edit reports that there is no pipeline
		}
		g, err := c.Find(name)
		if err != nil {
			return err
		}
		return edit(c, g)
	})
}

// candidateFailure is the error with which a process last stopped serving the generation, or nil.
func (a *Admin) candidateFailure(ctx context.Context, g *state.Generation) error {
	failure, err := a.Store.Keyspace(g).Failure(ctx)
	if err != nil || failure == "" {
		return err
	}
	return fmt.Errorf("generation %s has stopped: %s", g.Name, failure)
}

// Compile makes every check of a spec that needs no server.
func Compile(s *spec.Spec) (*aggregate.Plan, error) {
	plan, err := aggregate.Compile(s)
	if err != nil {
		return nil, err
	}
	_, err = learn.New(s, plan.Schema())
	return plan, err
}
