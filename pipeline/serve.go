package pipeline

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/state"
)

// DefaultCacheBytes is the default for Options.CacheBytes.
const DefaultCacheBytes = 256 << 20

const (
	catalogPace = 2 * feedPace
	// candidateRest is how long a candidate that failed waits before it is tried again.
	candidateRest = 30 * time.Second
)

// Options are the choices of one process.
type Options struct {
	// CacheBytes bounds the rows that each generation keeps in memory.
	CacheBytes int
	// Accept lists the losses that the operator has agreed to.
	Accept Accept
	// Model, unless nil, is pinned before anything is read.
	Model *assign.Set
	// Started, unless nil, is called when the pipeline's catalog and topics exist.
	Started func()
}

var errEmptied = errors.New("the pipeline has gone from Redis")

// Serve runs every generation of the pipeline until ctx ends, and then drains. It returns
// an error, naming the cause and the remedy, as soon as the live one cannot keep a promise.
func (p *Pipeline) Serve(ctx context.Context, s *spec.Spec, o Options) error {
	for {
		if err := p.prepare(ctx, s, o.Accept); err != nil {
			return quiet(ctx, err)
		}
		if o.Model != nil {
			view, err := p.View(ctx, "")
			if err != nil {
				return err
			}
			if err := view.Pin(ctx, o.Model); err != nil {
				return err
			}
		}
		if o.Started != nil {
			o.Started()
		}
		server := &server{Pipeline: p, cacheBytes: cmp.Or(o.CacheBytes, DefaultCacheBytes), builds: map[string]*runningBuild{}, failed: make(chan error, 1)}
		err := server.run(ctx)
		if !errors.Is(err, errEmptied) {
			return err
		}
		p.log.Warn("Redis has been emptied; rebuilding from the source topics")
		o.Accept, o.Started = Accept{}, nil // they were given for what was known at the start
		s = server.liveSpec
	}
}

// server keeps one build running for each generation in the catalog.
type server struct {
	*Pipeline
	cacheBytes int
	liveSpec   *spec.Spec
	builds     map[string]*runningBuild
	failed     chan error
}

type runningBuild struct {
	settings string
	cancel   context.CancelFunc
	done     sync.WaitGroup
}

func (s *server) run(ctx context.Context) error {
	err := s.follow(ctx)
	s.stop(func(string) bool { return true })
	return quiet(ctx, err)
}

func (s *server) follow(ctx context.Context) error {
	for known := "-"; ; {
		revision, err := get(ctx, s.Pipeline, "read the catalog", s.store.Revision)
		if err != nil {
			return err
		}
		if revision != known {
			catalog, err := get(ctx, s.Pipeline, "read the catalog", s.store.Catalog)
			if errors.Is(err, state.ErrNoPipeline) && s.liveSpec != nil {
				return errEmptied
			} else if err != nil {
				return err
			}
			known = catalog.Revision
			s.apply(ctx, catalog)
		}
		select {
		case <-time.After(time.Until(onTheBeat(catalogPace))):
		case err := <-s.failed:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// apply restarts only the builds whose settings changed, so a replay does not disturb the live one.
func (s *server) apply(ctx context.Context, catalog *state.Catalog) {
	s.liveSpec = catalog.Generations[catalog.Live].Spec
	wanted := map[string]string{}
	for name, g := range catalog.Generations {
		if !g.Dropping && g.Topics[ShardTopic(s.name, name)] != nil {
			settings, _ := json.Marshal([]any{g, catalog.Term, name == catalog.Live, name == catalog.Promoting}) // it was JSON
			wanted[name] = string(settings)
		}
	}
	s.stop(func(name string) bool { return s.builds[name].settings != wanted[name] })
	for name, settings := range wanted {
		if s.builds[name] == nil {
			ctx, cancel := context.WithCancel(ctx)
			running := &runningBuild{settings: settings, cancel: cancel}
			s.builds[name] = running
			running.done.Go(func() { s.keepRunning(ctx, catalog, catalog.Generations[name]) })
		}
	}
}

func (s *server) stop(chosen func(name string) bool) {
	var stopping []*runningBuild
	for name, running := range s.builds {
		if chosen(name) {
			running.cancel()
			stopping = append(stopping, running)
			delete(s.builds, name)
		}
	}
	for _, running := range stopping {
		running.done.Wait()
	}
}

// keepRunning stops the process if the live generation fails. A candidate's failure must not.
func (s *server) keepRunning(ctx context.Context, catalog *state.Catalog, g *state.Generation) {
	for {
		err := s.runBuild(ctx, catalog, g, s.cacheBytes)
		if err == nil || ctx.Err() != nil {
			return
		}
		_ = s.store.Build(g).SetFailure(ctx, err.Error()) // for status; the log and exit status say it too
		if g.Name == catalog.Live {
			select {
			case s.failed <- fmt.Errorf("pipeline %s: %w", s.name, err):
			default:
			}
			return
		}
		s.log.Error("a candidate has stopped", zap.String("generation", g.Name), zap.Error(err))
		if sleep(ctx, candidateRest) != nil {
			return
		}
	}
}
