package control

import (
	"context"
	"fmt"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
)

// Routers and workers beat every few seconds, even while they wait out a server. One that misses
// stuckTicks of watchPace fails the liveness probe, and at twice that the watchdog gives up on it.
const (
	watchPace  = 10 * time.Second
	stuckTicks = 12
)

// Watchdog notices a router or worker that has stopped making progress. Its heartbeats to Kafka would go on,
// so nobody else would get its partitions.
type Watchdog struct {
	log *zap.Logger
	// stuck holds the name of each goroutine that has missed too many beats, by its pulse.
	stuck  sync.Map
	gaveUp chan error
}

// NewWatchdog returns a watchdog that watches nothing yet.
func NewWatchdog(log *zap.Logger) *Watchdog {
	return &Watchdog{log: log, gaveUp: make(chan error, 1)}
}

// Err names a goroutine that is stuck, or is nil. A server's outage is no reason.
func (w *Watchdog) Err() error {
	for _, who := range w.stuck.Range {
		return fmt.Errorf("%s is stuck", who)
	}
	return nil
}

// GaveUp yields an error when a goroutine has been stuck for so long that the process should leave its groups.
func (w *Watchdog) GaveUp() <-chan error { return w.gaveUp }

type pulseKey struct{}

// Heartbeat tells the watchdog, if ctx has one, that its goroutine is not stuck.
func Heartbeat(ctx context.Context) {
	if pulse, ok := ctx.Value(pulseKey{}).(*atomic.Bool); ok {
		pulse.Store(true)
	}
}

// Watch expects heartbeats on the context returned, until done is called.
func (w *Watchdog) Watch(ctx context.Context, who string) (watched context.Context, done func()) {
	pulse := &atomic.Bool{}
	over := make(chan struct{})
	go w.watch(who, pulse, over)
	return context.WithValue(ctx, pulseKey{}, pulse), func() { close(over) }
}

// watch counts ticks, not time, so that a paused process is not blamed.
func (w *Watchdog) watch(who string, pulse *atomic.Bool, over <-chan struct{}) {
	defer w.stuck.Delete(pulse)
	ticks := time.Tick(watchPace)
	for missed := 0; ; {
		select {
		case <-over:
			return
		case <-ticks:
		}
		missed++
		switch {
		case pulse.Swap(false):
			missed = 0
			w.stuck.Delete(pulse)
		case missed == stuckTicks:
			w.stuck.Store(pulse, who)
		case missed == 2*stuckTicks:
			w.giveUp(who)
		}
	}
}

func (w *Watchdog) giveUp(who string) {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder does not fail
	w.log.Error(who+" is stuck", zap.String("goroutines", stacks.String()))
	select {
	case w.gaveUp <- fmt.Errorf("%s is stuck; exiting so that another process takes over", who):
	default:
	}
}
