package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"shoal/internal/retry"
	"shoal/internal/spec"
	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/state"
)

// supervisor keeps each generation in the catalog served, and restarts its roles when its entry changes.
type supervisor struct {
	store   *state.Store
	retry   control.Retrier
	log     *zap.Logger
	serve   func(context.Context, *state.Catalog, *state.Generation) error
	explain func(error) error

	liveSpec *spec.Spec
	served   map[string]*servedGeneration
	failed   chan error
}

type servedGeneration struct {
	// settings is all of the catalog that the generation's roles were started with.
	settings string
	cancel   context.CancelFunc
	done     sync.WaitGroup
}

func (s *supervisor) run(ctx context.Context) error {
	s.served = map[string]*servedGeneration{}
	s.failed = make(chan error, 1)
	defer s.stopAllBut(nil)
	var pulsed time.Time
	for known := ""; ; {
		revision, err := control.Get(ctx, s.retry, "read the catalog", s.store.Revision)
		if err != nil {
			return err
		}
		if revision == "" || revision != known {
			known, err = s.followCatalog(ctx)
			if err != nil {
				return err
			}
		}
		if time.Since(pulsed) >= state.PulsePace {
			pulsed = time.Now()
			_ = s.store.Pulse(ctx) // the roles report an outage
		}
		select {
		case <-time.After(time.Until(control.NextTick(control.CatalogPace))):
		case err := <-s.failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// followCatalog restarts only the generations whose settings changed, so a replay does not disturb the live one.
func (s *supervisor) followCatalog(ctx context.Context) (revision string, err error) {
	catalog, err := control.Get(ctx, s.retry, "read the catalog", s.store.Catalog)
	if err != nil {
		return "", err
	}
	s.liveSpec = catalog.Generations[catalog.Live].Spec
	wanted := s.wantedSettings(catalog)
	s.stopAllBut(wanted)
	for name, settings := range wanted {
		if s.served[name] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		served := &servedGeneration{settings: settings, cancel: cancel}
		s.served[name] = served
		served.done.Go(func() { s.keepServing(ctx, catalog, catalog.Generations[name]) })
	}
	return catalog.Revision, nil
}

// wantedSettings gives the settings of each generation that should be served.
func (s *supervisor) wantedSettings(catalog *state.Catalog) map[string]string {
	wanted := map[string]string{}
	for name, g := range catalog.Generations {
		if g.Dropping || g.Topics[topology.ShardTopic(s.store.Pipeline(), name)] == nil {
			continue
		}
		entry := *g
		entry.Spec = g.Spec.WithoutLookupTables() // routers follow those without a restart
		parts := []any{entry, catalog.Term, name == catalog.Live, name == catalog.Promoting}
		settings, _ := json.Marshal(parts) // the catalog was JSON
		wanted[name] = string(settings)
	}
	return wanted
}

// stopAllBut stops each generation that is not being served with the settings wanted, and waits for them all.
func (s *supervisor) stopAllBut(wanted map[string]string) {
	var stopping []*servedGeneration
	for name, served := range s.served {
		if served.settings != wanted[name] {
			served.cancel()
			stopping = append(stopping, served)
			delete(s.served, name)
		}
	}
	for _, served := range stopping {
		served.done.Wait()
	}
}

// keepServing stops the pipeline if the live generation fails. A candidate's failure must not.
func (s *supervisor) keepServing(ctx context.Context, catalog *state.Catalog, g *state.Generation) {
	for {
		err := s.serve(ctx, catalog, g)
		if err == nil || ctx.Err() != nil {
			return
		}
		explained := s.explain(err)
		_ = s.store.Keyspace(g).SetFailure(ctx, explained.Error()) // for status; the log and exit status say it too
		if g.Name == catalog.Live {
			select {
			case s.failed <- fmt.Errorf("pipeline %s: %w", s.store.Pipeline(), err):
			default:
			}
			return
		}
		s.log.Error("a candidate has stopped", zap.String("generation", g.Name), zap.Error(explained))
		if err := retry.Sleep(ctx, restartRest); err != nil {
			return
		}
	}
}
