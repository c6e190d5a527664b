package control

import (
	"sync"
	"sync/atomic"
	"time"
)

// round is a stretch of the wall clock. Routers read at its start, and workers once routing is over, so that the
// round's events share one commit.
type round struct{ length, routing time.Duration }

var (
	longRound  = round{length: 30 * time.Millisecond, routing: 8 * time.Millisecond}
	shortRound = round{length: 10 * time.Millisecond, routing: 3 * time.Millisecond}
)

const (
	// worthACommit is how many events a short round must bring each shard.
	worthACommit = 30
	// rateWindow is the time over which a reader's rate is measured.
	rateWindow = 500 * time.Millisecond
)

// Rounds gathers a steady stream into rounds, since each costs a write and a commit for every shard. They are long
// until the stream is busy enough for short ones to cost an event no more.
type Rounds struct {
	// Shards is the number that the events go to. A process's routers share one Rounds.
	Shards int

	busy   atomic.Bool
	mutex  sync.Mutex
	since  time.Time
	events int64
}

// Count notes events that were just read.
func (r *Rounds) Count(events int64) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.events += events
	elapsed := time.Since(r.since)
	if elapsed < rateWindow {
		return
	}
	shortRounds := int64(elapsed / shortRound.length)
	r.busy.Store(r.events/int64(r.Shards) >= worthACommit*shortRounds)
	r.since, r.events = time.Now(), 0
}

func (r *Rounds) current() round {
	if r.busy.Load() {
		return shortRound
	}
	return longRound
}

// RouterDue is when a router that has caught up reads again.
func (r *Rounds) RouterDue(answered time.Time) time.Time {
	length := r.current().length
	return answered.Truncate(length).Add(length)
}

// WorkerDue is when a worker that has caught up reads again.
func (r *Rounds) WorkerDue(answered time.Time) time.Time {
	routing := r.current().routing
	return r.RouterDue(answered.Add(-routing)).Add(routing)
}
