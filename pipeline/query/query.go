// Package query owns the questions about a running pipeline: its status, users, members, reports, differences,
// exports and topics. It changes nothing, and answers from Redis alone where it can.
package query

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"shoal/pipeline/control"
	"shoal/state"
)

// Reader answers questions about one pipeline. It is safe for concurrent use.
type Reader struct {
	Pipeline string
	Store    *state.Store
	// Kafka is needed only for the status and for reading topics.
	Kafka control.Kafka

	refreshing sync.Mutex
	recent     atomic.Pointer[View]
}

// Recent returns a View of the live generation that is at most a moment old. Many callers share it.
func (r *Reader) Recent(ctx context.Context) (*View, error) {
	if !r.refreshing.TryLock() {
		// Only the caller who refreshes the View waits for that, unless it is overdue.
		if known := r.recent.Load(); known != nil && time.Since(known.made) < 3*control.FeedPace {
			return known, nil
		}
		r.refreshing.Lock()
	}
	defer r.refreshing.Unlock()
	known := r.recent.Load()
	if known != nil && time.Since(known.made) <= control.FeedPace {
		return known, nil
	}
	view, err := r.view(ctx, "", known)
	if err == nil {
		r.recent.Store(view)
	}
	return view, err
}

// View opens the named generation, or the live one if the name is empty.
func (r *Reader) View(ctx context.Context, generation string) (*View, error) {
	return r.view(ctx, generation, nil)
}

// view reuses what is unchanged of known, which may be nil.
func (r *Reader) view(ctx context.Context, generation string, known *View) (*View, error) {
	revision, err := r.Store.Revision(ctx)
	if err != nil {
		return nil, err
	}
	if known == nil || known.Catalog.Revision != revision {
		known, err = r.open(ctx, generation)
		if err != nil {
			return nil, err
		}
	}
	v := *known
	v.snapshot, err = control.ReadSnapshot(ctx, v.generation.Keys, known.snapshot)
	if err != nil {
		return nil, err
	}
	if known.snapshot == nil || !known.snapshot.Control.Refit.At.Equal(v.snapshot.Control.Refit.At) {
		v.report = &storedReport{}
	}
	v.made = time.Now()
	return &v, nil
}

// open returns a View that has yet to read its snapshot.
func (r *Reader) open(ctx context.Context, generation string) (*View, error) {
	catalog, err := r.Store.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	entry, err := catalog.Find(generation)
	if err != nil {
		return nil, err
	}
	g, err := control.OpenGeneration(r.Store, catalog, entry)
	if err != nil {
		return nil, err
	}
	return &View{
		Catalog:    catalog,
		Generation: entry,
		Plan:       g.Plan,
		generation: g,
		kafka:      r.Kafka.Client,
	}, nil
}
