package worker

import (
	"context"
	"time"

	"shoal/pipeline/topology"
	"shoal/stages/userdata"
)

const (
	// flushPace is how often dirty rows are written when there is no backlog. It keeps lookups under a second old.
	flushPace = 700 * time.Millisecond
	// backlogFlushAge is how long a row may stay dirty under a backlog. It bounds the redo after a crash.
	backlogFlushAge = 7 * time.Second
	// flushBytes bounds one commit of a flush, and backlogFlushBytes what a flush adds to the commit of a fold.
	flushBytes        = 1 << 20
	backlogFlushBytes = 2 << 20
	// backlogEnd is how long a shard with a backlog may read nothing before it flushes anyway.
	backlogEnd = 2 * backlogLull
	// fewRows are written with the commit that dirtied them, since that costs less than a commit of their own.
	fewRows = 32
)

// flusher writes rows behind the commit, in waves. A wave takes every row that is dirty at its start, and writes them
// oldest first while folding goes on. At its end, redo can start from where folding stood at its start.
type flusher struct {
	// foldedMarks are the marks at the progress's Folded offset.
	foldedMarks topology.Marks
	// dirtySince is when events were first folded that no wave covers, or zero if there are none.
	dirtySince time.Time
	wave       *flushWave
}

type flushWave struct {
	users  userdata.Entries
	offset int64
	marks  topology.Marks
}

func (f *flusher) noteFolding() {
	if f.dirtySince.IsZero() {
		f.dirtySince = time.Now()
	}
}

// flushesWithFold says that a backlog's fold should take rows along. Commits of their own would keep changes waiting.
func (w *Worker) flushesWithFold() bool {
	age := min(backlogFlushAge, w.generation.Spec.Interval/10) // as a barrier waits for the flush
	return w.flusher.wave != nil || time.Since(w.flusher.dirtySince) > age
}

func (w *Worker) flushDue() (at time.Time, wanted bool) {
	since := w.flusher.dirtySince
	switch {
	case w.progress.Offset == w.progress.Folded:
		return time.Time{}, false
	case w.cache.overfull():
		return time.Time{}, true
	case w.intake.backlog && time.Since(w.intake.idleSince()) < backlogEnd:
		return w.intake.idleSince().Add(backlogEnd), true
	case w.intake.backlog || w.flusher.wave != nil:
		return time.Time{}, true
	case w.snapshot.Asked > w.snapshot.Control.Answered:
		return time.Time{}, true
	}
	// A barrier waits for the flush, so a short interval needs a short pace. Shards take turns within it.
	pace := min(flushPace, w.generation.Spec.Interval/10)
	turn := pace * time.Duration(w.index) / time.Duration(w.generation.Spec.Shards)
	return since.Add(-turn).Truncate(pace).Add(turn + pace), true
}

// flush commits the next rows of a wave. It writes them all if the cache must make room.
func (w *Worker) flush(ctx context.Context) error {
	if w.cache.overfull() {
		return w.flushAll(ctx)
	}
	return w.flushSome(ctx)
}

func (w *Worker) flushSome(ctx context.Context) error {
	return w.commit(ctx, w.cache.dirtyRows, func(c *commit) error {
		c.flushWave(flushBytes)
		return nil
	})
}

// flushAll returns once Redis holds every row as the cache has it.
func (w *Worker) flushAll(ctx context.Context) error {
	for w.progress.Offset != w.progress.Folded {
		if err := w.flushSome(ctx); err != nil {
			return err
		}
	}
	return nil
}

// flushAll adds a few dirty rows to the commit. Any that do not fit are left to later commits.
func (c *commit) flushAll() {
	if c.worker.flusher.wave != nil {
		c.flushWave(flushBytes)
	}
	c.flushWave(flushBytes)
}

// flushWave adds about so many bytes of the current wave's rows to the commit, starting a wave if there is none.
func (c *commit) flushWave(bytes int) {
	w := c.worker
	if w.flusher.wave == nil {
		w.flusher.wave = &flushWave{users: w.cache.takeDirty(), offset: w.progress.Folded, marks: w.flusher.foldedMarks}
		w.flusher.dirtySince = time.Time{}
	}
	wave := w.flusher.wave
	limit := c.writes.Size() + bytes
	for user := range w.cache.heads.Prefetched(wave.users.All) {
		w.cache.write(user, &c.writes)
		_, _, wave.users = wave.users.Cut()
		if c.writes.Size() >= limit {
			break
		}
	}
	if len(wave.users) == 0 {
		w.progress.Offset = wave.offset
		w.progress.Marks = wave.marks
		w.flusher.wave = nil
	}
}
