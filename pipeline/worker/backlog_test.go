package worker

import (
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline/control"
	"shoal/state"
)

// backloggedWorker has just fetched and folded part of a backlog.
func backloggedWorker() *Worker {
	w := &Worker{
		generation: &control.Generation{Spec: &spec.Spec{Interval: time.Hour, Shards: 24}},
		progress:   &state.Progress{Folded: 1},
		cache:      &rowCache{limit: 1 << 20},
		intake:     intake{backlog: true, fetchedAt: time.Now(), foldedAt: time.Now(), enough: commitEvents},
	}
	w.flusher.noteFolding()
	return w
}

func flushesNow(w *Worker) bool {
	at, wanted := w.flushDue()
	return wanted && !time.Now().Before(at)
}

func TestSlowFoldIsNotTakenForTheEndOfABacklog(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		w := backloggedWorker()
		time.Sleep(2 * time.Second)
		w.intake.empty()
		if flushesNow(w) || w.flushesWithFold() {
			t.Error("rows are flushed after two seconds of a backlog")
		}
		time.Sleep(time.Second)
		if !flushesNow(w) {
			t.Error("rows are not flushed after a second with nothing to read")
		}
	})
}

func TestBacklogFlushesWithItsFoldsSoThatRedoStaysShort(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		w := backloggedWorker()
		time.Sleep(8 * time.Second)
		w.intake.empty()
		if flushesNow(w) || !w.flushesWithFold() {
			t.Errorf("a commit of its own: %v; with the fold: %v", flushesNow(w), w.flushesWithFold())
		}
	})
}

func TestBatchesShrinkUntilChangesLeaveWithinASecond(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		in := &backloggedWorker().intake
		fold := func(eachEvent time.Duration) time.Duration {
			in.count = in.enough
			took := time.Duration(in.count) * eachEvent
			time.Sleep(took)
			in.resize()
			in.empty()
			return took
		}
		const queueing, alone = 60 * time.Microsecond, time.Microsecond
		if first, second := fold(queueing), fold(queueing); first < time.Second || second >= time.Second {
			t.Errorf("batches took %v and then %v", first, second)
		}
		fold(alone)
		if in.enough != commitEvents {
			t.Errorf("with the processors free again, a batch has %d events", in.enough)
		}
	})
}
