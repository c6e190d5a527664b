package worker

import (
	"context"
	"runtime"
	"sync"
	"time"

	"shoal/pipeline/control"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
	"shoal/stages/fold"
	"shoal/state"
)

// manyUsers is the size from which a commit counts as large.
const manyUsers = 1000

// workspace is the memory for one commit.
type workspace struct {
	folder *fold.Folder
	batch  fold.Batch
	writes state.Writes
	outbox *topology.OutboxWriter
	causes map[changeKind]int
}

type changeKind struct {
	segmentation string
	cause        changelog.Cause
}

// workspaces are shared by all of a process's shards. Only a few large commits run at once, which bounds memory and
// lets a waiting shard's batch be the bigger for it. Small ones never wait on each other's round trips.
type workspaces struct {
	small      sync.Pool
	large      chan *workspace
	congestion *control.Congestion
}

func newWorkspaces(g *control.Generation, congestion *control.Congestion) *workspaces {
	create := func() *workspace {
		folder := fold.New(g.Plan, g.Entry.Slots)
		if g.Entry.Carry != nil {
			folder.SetCarried(g.Entry.Carry.Segmentations)
		}
		return &workspace{
			folder: folder,
			outbox: topology.NewOutboxWriter(g.Pipeline),
			causes: map[changeKind]int{},
		}
	}
	w := &workspaces{large: make(chan *workspace, runtime.GOMAXPROCS(0)+2), congestion: congestion}
	w.small.New = func() any { return create() }
	for range cap(w.large) {
		w.large <- create()
	}
	return w
}

// acquire returns an empty workspace for a commit of about so many users.
func (w *workspaces) acquire(ctx context.Context, users int) (space *workspace, err error) {
	if users < manyUsers {
		space = w.small.Get().(*workspace)
	} else {
		leave := w.congestion.Queue()
		defer leave()
	}
	for space == nil {
		select {
		case space = <-w.large:
		case <-time.After(checkPace): // the others may be waiting out Redis
			control.Heartbeat(ctx)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	space.batch.Reset()
	space.writes.Reset()
	space.outbox.Reset()
	clear(space.causes)
	return space, nil
}

// release takes back what acquire gave for the same number of users.
func (w *workspaces) release(space *workspace, users int) {
	if users < manyUsers {
		w.small.Put(space)
	} else {
		w.large <- space
	}
}
