package control

import (
	"errors"
	"sync"
	"time"
)

const (
	// A rebalance or a retry that lasts less than graceTime leaves a process ready.
	graceTime = 15 * time.Second
	// bothGroups counts the routers' group and the workers'.
	bothGroups = 2
)

// Readiness follows whether a process is doing its share of the live generation. The zero Readiness is not ready.
type Readiness struct {
	mutex sync.Mutex
	// groups counts the live generation's groups in which this process has an assignment.
	groups int
	// leftAt is when it last had both.
	leftAt time.Time
	// failing is what could not be done, from failingSince until failedAt.
	failing                string
	failingSince, failedAt time.Time
}

// NoteFailure records a call that failed and will be retried.
func (r *Readiness) NoteFailure(doing string) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if time.Since(r.failedAt) > graceTime {
		r.failingSince = time.Now()
	}
	r.failing = doing
	r.failedAt = time.Now()
}

// Join counts an assignment in one of the live generation's groups, until leave is called.
func (r *Readiness) Join() (leave func()) {
	r.addGroups(1)
	return func() { r.addGroups(-1) }
}

func (r *Readiness) addGroups(n int) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.groups == bothGroups {
		r.leftAt = time.Now()
	}
	r.groups += n
}

// Err says why the process is not ready, or nil.
func (r *Readiness) Err() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	stillFailing := time.Since(r.failedAt) < graceTime
	switch {
	case stillFailing && r.failedAt.Sub(r.failingSince) > graceTime:
		return errors.New("cannot " + r.failing)
	case r.groups < bothGroups && time.Since(r.leftAt) > graceTime:
		return errors.New("not in the consumer groups")
	}
	return nil
}
