package control

import (
	"context"
	"sync/atomic"
	"time"

	"shoal/internal/retry"
)

const (
	// congested is how many commits must be queueing before routers give way.
	congested = 3
	// longestGivingWay keeps routing going while the commits wait for something other than the processors.
	longestGivingWay = 500 * time.Millisecond
	congestionPoll   = 5 * time.Millisecond
)

// Congestion lets a process's routers give way to its workers. Under a backlog they would otherwise take the
// processors to read further ahead, while what they had already read waited. The zero Congestion is clear.
type Congestion struct{ queueing atomic.Int32 }

// Queue counts a commit that waits for its turn, until leave is called.
func (c *Congestion) Queue() (leave func()) {
	c.queueing.Add(1)
	return func() { c.queueing.Add(-1) }
}

// GiveWay waits while commits are queueing.
func (c *Congestion) GiveWay(ctx context.Context) {
	began := time.Now()
	for c.queueing.Load() >= congested && time.Since(began) < longestGivingWay {
		if err := retry.Sleep(ctx, congestionPoll); err != nil {
			return
		}
	}
}
