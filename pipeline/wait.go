package pipeline

import (
	"context"
	"errors"
	"fmt"

	"shoal/state"
)

// Wait returns when all that is in the source topics now is applied, assigned and, if the generation
// is live, published. An empty generation means the live one. It outwaits a pipeline that has yet to start.
func (p *Pipeline) Wait(ctx context.Context, generation string) error {
	for {
		var catalog *state.Catalog
		err := p.retry(ctx, "read the catalog", func() (err error) {
			if catalog, err = p.store.Catalog(ctx); errors.Is(err, state.ErrNoPipeline) {
				return errNotYet
			}
			return err
		})
		if err != nil {
			return err
		}
		if err := p.waitIn(ctx, catalog, generation); !errors.Is(err, errRestarting) {
			return err
		}
	}
}

func (p *Pipeline) waitIn(ctx context.Context, catalog *state.Catalog, generation string) error {
	g, err := pick(catalog, generation)
	if err != nil {
		return err
	}
	b, live := p.store.Build(g), g.Name == catalog.Live
	stillWanted := func() error {
		if revision, err := p.store.Revision(ctx); err != nil {
			return err
		} else if revision != catalog.Revision {
			return errRestarting
		}
		if live { // its process is restarted when it fails
			return nil
		}
		return p.candidateFailure(ctx, g)
	}

	var request, epoch int64
	err = p.retry(ctx, "wait for the barrier", func() error {
		control, asked, err := b.Control(ctx)
		switch {
		case err != nil:
			return err
		case request == 0 || asked < request: // a failover may lose the request
			request, err = b.Ask(ctx)
			return until(false, err)
		}
		epoch = control.Rush
		return until(control.Answered >= request && control.Edition >= g.Edition, stillWanted())
	})
	if err != nil {
		return err
	}
	if !live {
		return p.swept(ctx, b, epoch, nil, stillWanted)
	}
	audience, err := p.audienceFor(ctx, catalog.Term)
	if err != nil {
		return err
	}
	return p.swept(ctx, b, epoch, &audience, stillWanted)
}

// pick returns the named generation, or the live one if the name is empty.
func pick(catalog *state.Catalog, name string) (*state.Generation, error) {
	if name == "" {
		name = catalog.Live
	}
	g := catalog.Generations[name]
	if g == nil {
		return nil, fmt.Errorf("there is no generation %q; `shoal status` lists them", name)
	}
	return g, nil
}
