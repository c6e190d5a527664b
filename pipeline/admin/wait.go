package admin

import (
	"context"
	"errors"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/state"
)

// Wait returns when all that is in the source topics now is applied, assigned and, if the generation
// is live, published. An empty generation means the live one. It outwaits a pipeline that has yet to start.
func (a *Admin) Wait(ctx context.Context, generation string) error {
	for {
		catalog, err := a.awaitCatalog(ctx)
		if err != nil {
			return err
		}
		if err := a.waitIn(ctx, catalog, generation); !errors.Is(err, control.ErrCatalogChanged) {
			return err
		}
	}
}

func (a *Admin) awaitCatalog(ctx context.Context) (catalog *state.Catalog, err error) {
	err = a.Retry.Until(ctx, "read the catalog", func() (bool, error) {
		catalog, err = a.Store.Catalog(ctx)
		if errors.Is(err, state.ErrNoPipeline) {
			return false, nil
		}
		return true, err
	})
	return catalog, err
}

func (a *Admin) waitIn(ctx context.Context, catalog *state.Catalog, generation string) error {
	g, err := catalog.Find(generation)
	if err != nil {
		return err
	}
	live := g.Name == catalog.Live
	abandon := func() error {
		revision, err := a.Store.Revision(ctx)
		switch {
		case err != nil:
			return err
		case revision != catalog.Revision:
			return control.ErrCatalogChanged
		case live: // its process is restarted when it fails
			return nil
		}
		return a.candidateFailure(ctx, g)
	}
	epoch, err := a.requestBarrier(ctx, g, abandon)
	if err != nil {
		return err
	}
	done := func(_ int, shard *state.Progress) bool { return shard.SweptAt(epoch) }
	if live {
		done, err = a.publishedAt(ctx, epoch, catalog.Term)
		if err != nil {
			return err
		}
	}
	return control.AwaitShards(ctx, a.Retry, a.Store.Keyspace(g), done, abandon)
}

// requestBarrier has the trainer pass a barrier, and returns the epoch at which the shards must then sweep.
func (a *Admin) requestBarrier(ctx context.Context, g *state.Generation, abandon func() error) (int64, error) {
	keys := a.Store.Keyspace(g)
	var request, epoch int64
	err := a.Retry.Until(ctx, "wait for the barrier", func() (bool, error) {
		stored, asked, err := keys.Control(ctx)
		if err != nil {
			return false, err
		}
		if request == 0 || asked < request { // a failover may lose the request
			request, err = keys.Ask(ctx)
			return false, err
		}
		epoch = stored.Urgent
		return stored.Answered >= request && stored.Edition >= g.Edition, abandon()
	})
	return epoch, err
}

// publishedAt gives the condition that a live shard has swept at the epoch, and accounts for all
// that its partition of the changes topic holds now.
func (a *Admin) publishedAt(ctx context.Context, epoch, term int64) (func(int, *state.Progress) bool, error) {
	publication, err := a.Kafka.Publication(ctx, a.Pipeline, term)
	if err != nil {
		return nil, err
	}
	topic := topology.ChangesTopic(a.Pipeline)
	spans, err := a.Kafka.TopicSpans(ctx, topic)
	return func(index int, shard *state.Progress) bool {
		end := spans[kafka.Partition{Topic: topic, Index: index}].End
		return shard.SweptAt(epoch) && shard.Publication == publication && shard.Published >= end
	}, err
}
