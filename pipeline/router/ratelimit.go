package router

import (
	"context"
	"sync"
	"time"

	"shoal/pipeline/control"
)

// rateLimit slows a replay's routers. It saves up nothing while they idle, so they never burst.
// A nil one does not limit.
type rateLimit struct {
	perSecond float64
	mutex     sync.Mutex
	paidUntil time.Time
}

// fetchBytes keeps a limited router's rounds short. 0 is the reader's default.
func (l *rateLimit) fetchBytes() int {
	if l == nil {
		return 0
	}
	return 256 << 10
}

// pause is how long to rest after a round that routed so many records.
func (l *rateLimit) pause(began time.Time, records int) time.Duration {
	if l == nil {
		return 0
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.paidUntil.Before(began) {
		l.paidUntil = began
	}
	l.paidUntil = l.paidUntil.Add(time.Duration(float64(records) / l.perSecond * float64(time.Second)))
	return time.Until(l.paidUntil)
}

// rest sleeps for the pause, a second at a time so that the watchdog stays content. It ends early with ctx.
func (l *rateLimit) rest(ctx context.Context, began time.Time, records int) {
	for pause := l.pause(began, records); pause > 0; pause -= time.Second {
		if err := control.Sleep(ctx, min(pause, time.Second)); err != nil {
			return
		}
		control.Heartbeat(ctx)
	}
}
