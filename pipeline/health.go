package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

const (
	// A rebalance or a retry that lasts less than graceTime leaves a process ready.
	graceTime = 15 * time.Second
	// Routers and workers beat at least every checkPace, even while they wait out a server. One that
	// misses stuckTicks of watchPace fails the liveness probe, and at twice that the process exits.
	watchPace  = 10 * time.Second
	stuckTicks = 12
)

type health struct {
	mutex sync.Mutex
	// groups counts the live generation's groups in which this process has an assignment, and left is when it last had both.
	groups int
	left   time.Time
	// trouble is what has been failing, from troubleSince until troubleAt.
	trouble                 string
	troubleSince, troubleAt time.Time
	stuck                   map[*atomic.Bool]string
}

func (h *health) noteTrouble(doing string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if time.Since(h.troubleAt) > graceTime {
		h.troubleSince = time.Now()
	}
	h.trouble, h.troubleAt = doing, time.Now()
}

// joined counts the build as a member of one more group, until the function returned is called.
func (b *build) joined() (left func()) {
	add := func(n int) {
		h := &b.health
		h.mutex.Lock()
		defer h.mutex.Unlock()
		if h.groups == 2 {
			h.left = time.Now()
		}
		if b.live {
			h.groups += n
		}
	}
	add(1)
	return func() { add(-1) }
}

// Ready says why this process is not doing its share of the live generation, or nil.
func (p *Pipeline) Ready() error {
	h := &p.health
	h.mutex.Lock()
	defer h.mutex.Unlock()
	switch {
	case time.Since(h.troubleAt) < graceTime && h.troubleAt.Sub(h.troubleSince) > graceTime:
		return errors.New("cannot " + h.trouble)
	case h.groups < 2 && time.Since(h.left) > graceTime:
		return errors.New("not in the consumer groups")
	}
	return nil
}

// Alive says why this process should be restarted, or nil. A server's outage is no reason.
func (p *Pipeline) Alive() error {
	p.health.mutex.Lock()
	defer p.health.mutex.Unlock()
	for _, who := range p.health.stuck {
		return fmt.Errorf("%s is stuck", who)
	}
	return nil
}

func (h *health) setStuck(pulse *atomic.Bool, who string, stuck bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if delete(h.stuck, pulse); stuck {
		if h.stuck == nil {
			h.stuck = map[*atomic.Bool]string{}
		}
		h.stuck[pulse] = who
	}
}

type pulseKey struct{}

// beat tells the watchdog, if ctx has one, that its goroutine is not stuck.
func beat(ctx context.Context) {
	if pulse, ok := ctx.Value(pulseKey{}).(*atomic.Bool); ok {
		pulse.Store(true)
	}
}

// watch ends the process if nothing beats on the context returned. Its heartbeats to Kafka would go on,
// so nobody else would get its partitions. It counts ticks, not time, so a paused process is not blamed.
func (p *Pipeline) watch(ctx context.Context, who string) (watched context.Context, done func()) {
	pulse, over := &atomic.Bool{}, make(chan struct{})
	go func() {
		defer p.health.setStuck(pulse, who, false)
		for missed, ticks := 0, time.Tick(watchPace); missed < 2*stuckTicks; {
			select {
			case <-over:
				return
			case <-ticks:
			}
			if missed++; pulse.Swap(false) {
				missed = 0
			}
			p.health.setStuck(pulse, who, missed >= stuckTicks)
		}
		var stacks strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder does not fail
		p.log.Fatal(who+" is stuck; exiting so that another process takes over", zap.String("goroutines", stacks.String()))
	}()
	return context.WithValue(ctx, pulseKey{}, pulse), func() { close(over) }
}
