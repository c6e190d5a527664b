package lookups

import (
	"context"

	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/state"
)

// Publish gives each lookup's log the table that the catalog has for it, as a new version if it differs. Call it
// before an edit of the catalog's tables, so that the logs have the earlier ones, and again afterwards.
func (s Servers) Publish(ctx context.Context) error {
	for published := ""; ; {
		revision, err := control.Get(ctx, s.Retry, "read the catalog", s.Store.Revision)
		if err != nil || revision == published {
			return err
		}
		catalog, err := control.Get(ctx, s.Retry, "read the catalog", s.Store.Catalog)
		if err != nil {
			return err
		}
		for _, g := range catalog.Generations {
			for _, f := range fieldsOf(g) {
				if g.Dropping || f.spec.Lookup.Topic != "" {
					continue
				}
				if err := s.publish(ctx, g, f); err != nil {
					return err
				}
			}
		}
		published = catalog.Revision // unless another edit has come meanwhile, whose tables must win
	}
}

func (s Servers) publish(ctx context.Context, g *state.Generation, f field) error {
	// An earlier release routed records without claiming them.
	routed, err := s.routed(ctx, g, f.source.Topic)
	if err != nil {
		return err
	}
	h := s.history(f)
	for done := false; !done; {
		if err := h.refresh(ctx, routed); err != nil {
			return err
		}
		done, err = h.appendTable(ctx)
		if err != nil {
			return err
		}
	}
	return nil
}

// Edit gives the tables of an edited spec to the live generation, and to those that share its versions.
// The spec must differ from the live one in nothing else that rows depend on.
func Edit(catalog *state.Catalog, edited *spec.Spec) {
	for _, f := range fieldsOf(catalog.Generations[catalog.Live]) {
		lookup := edited.Source(f.source.Name).Field(f.spec.Name).Lookup
		for _, g := range sharing(catalog, f.log) {
			g.Spec.Source(f.source.Name).Field(f.spec.Name).Lookup = lookup
		}
	}
}

// Inherit lets a candidate share the live generation's versions of each lookup that its spec leaves as it is.
// Any other lookup applies its one table to the whole history.
func Inherit(candidate, live *state.Generation) {
	for _, f := range fieldsOf(live) {
		source := candidate.Spec.Source(f.source.Name)
		if source == nil || source.Topic != f.source.Topic {
			continue
		}
		theirs := source.Field(f.spec.Name)
		if theirs == nil || theirs.Lookup == nil || !theirs.Lookup.SameEntries(f.spec.Lookup) {
			continue
		}
		if candidate.Lookups == nil {
			candidate.Lookups = map[string]string{}
		}
		candidate.Lookups[f.key] = f.log
	}
}

// CheckTopics fails if a topic that a generation's lookups follow does not exist.
func (s Servers) CheckTopics(ctx context.Context, g *state.Generation) error {
	for _, f := range fieldsOf(g) {
		if f.spec.Lookup.Topic == "" {
			continue
		}
		_, exists, err := s.Kafka.Topic(ctx, f.spec.Lookup.Topic)
		if err != nil {
			return err
		}
		if !exists {
			return missingTopic(f)
		}
	}
	return nil
}

// Delete removes the logs that only a generation which is being dropped uses.
func (s Servers) Delete(ctx context.Context, catalog *state.Catalog, dropped *state.Generation) error {
	for _, f := range fieldsOf(dropped) {
		if len(sharing(catalog, f.log)) > 0 {
			continue
		}
		err := s.Retry.Do(ctx, "delete a lookup's versions", func() error { return s.Store.LookupLog(f.log).Delete(ctx) })
		if err != nil {
			return err
		}
	}
	return nil
}
