package router

import (
	"context"
	"iter"
	"sync"
	"time"

	"shoal/internal/retry"
	"shoal/pipeline/kafka"
)

// slicesASecond is how finely a limited router spreads its records.
const slicesASecond = 10

// rateLimit slows a replay's routers. It saves up nothing while they idle, so they never burst.
// A nil one does not limit.
type rateLimit struct {
	perSecond float64
	mutex     sync.Mutex
	paidUntil time.Time
}

// fetchBytes keeps a limited router from reading far ahead. 0 is the reader's default.
func (l *rateLimit) fetchBytes() int {
	if l == nil {
		return 0
	}
	return 256 << 10
}

// pause is how long to rest after a slice that routed so many records.
func (l *rateLimit) pause(began time.Time, records int) time.Duration {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.paidUntil.Before(began) {
		l.paidUntil = began
	}
	l.paidUntil = l.paidUntil.Add(time.Duration(float64(records) / l.perSecond * float64(time.Second)))
	return time.Until(l.paidUntil)
}

// pace passes the fetches on in small slices, at the limit's rate, until they or ctx end.
// Kafka returns whole batches, and one of those may hold minutes' worth of records.
func (l *rateLimit) pace(ctx context.Context, fetches <-chan *kafka.Fetch) <-chan *kafka.Fetch {
	if l == nil {
		return fetches
	}
	paced := make(chan *kafka.Fetch)
	go func() {
		defer close(paced)
		for fetch := range fetches {
			for slice, records := range sliceFetch(fetch, max(1, int(l.perSecond/slicesASecond))) {
				began := time.Now()
				select {
				case paced <- slice:
				case <-ctx.Done():
					return
				}
				if err := retry.Sleep(ctx, l.pause(began, records)); err != nil {
					return
				}
			}
		}
	}()
	return paced
}

// sliceFetch cuts a fetch into smaller ones of at most size records, and gives each with its number of records.
func sliceFetch(fetch *kafka.Fetch, size int) iter.Seq2[*kafka.Fetch, int] {
	return func(yield func(*kafka.Fetch, int) bool) {
		slice, room := &kafka.Fetch{Err: fetch.Err}, size
		for _, part := range fetch.Parts {
			for len(part.Records) > room {
				if room > 0 {
					slice.Parts = append(slice.Parts, firstOf(part, room))
					part.Records = part.Records[room:]
				}
				if !yield(slice, size) {
					return
				}
				slice, room = &kafka.Fetch{}, size
			}
			slice.Parts = append(slice.Parts, part)
			room -= len(part.Records)
		}
		yield(slice, size-room)
	}
}

// firstOf returns the part as if the broker had sent only its first n records.
func firstOf(part kafka.Part, n int) kafka.Part {
	last := part.Records[n-1]
	part.Records = part.Records[:n]
	part.Next = last.Offset + 1
	part.Epoch = last.LeaderEpoch + 1
	return part
}
