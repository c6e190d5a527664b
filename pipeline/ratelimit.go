package pipeline

import (
	"context"
	"sync"
	"time"
)

// rateLimit slows a replay's routers. It saves up nothing while they idle, so they never burst. A nil one does not limit.
type rateLimit struct {
	perSecond float64
	mutex     sync.Mutex
	paidUntil time.Time
}

// rateShare gives this process the share of the generation's rate that it has of the partitions.
func (b *build) rateShare(ctx context.Context, owned int) (*rateLimit, error) {
	if b.live || b.Rate == 0 {
		return nil, nil
	}
	partitions, err := b.sourcePartitions(ctx, b.Generation)
	return &rateLimit{perSecond: float64(b.Rate) * float64(owned) / float64(len(partitions))}, err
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
