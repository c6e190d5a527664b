package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/testenv"
	"shoal/pipeline"
	"shoal/state"
)

var memoryTime = flag.Duration("memory-time", 20*time.Minute, "how long BenchmarkMemory runs")

func newBenchmark(b *testing.B, flags ...string) (*load, *exec.Cmd) {
	env := testenv.Servers(b)
	if !env.Real {
		b.Skip("this needs real servers")
	}
	l := newLongRig(b, strings.Replace(shop, "shards: 6", "shards: 24", 1), env, 2*time.Hour).newLoad(1_000_000)
	l.everyone()
	first := l.run(flags...)
	l.shoal("wait")
	return l, first
}

// longestPause is the longest time for which any shard committed no event while during ran.
func (l *load) longestPause(during func()) (longest time.Duration) {
	client, err := connect.Redis{URL: l.env.Redis}.Open(l.ctx)
	l.ok(err)
	defer client.Close()
	view, err := pipeline.Open(l.name, nil, client, zap.NewNop()).Query.View(l.ctx, "")
	l.ok(err)
	build := state.Open(client, l.name).Keyspace(view.Generation)
	ctx, cancel := context.WithCancel(l.ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		events, movedAt := map[int]int64{}, map[int]time.Time{}
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			shards, _ := build.Progress(ctx) // fails only at the end
			for index, shard := range shards {
				if shard.Events != events[index] {
					events[index], movedAt[index] = shard.Events, time.Now()
				}
				longest = max(longest, time.Since(movedAt[index]))
			}
		}
	})
	during()
	cancel()
	watching.Wait()
	return longest
}

// BenchmarkScaling measures how long shards pause, with a million users and 10,000 events a second.
func BenchmarkScaling(b *testing.B) {
	l, first := newBenchmark(b)
	stop, processes := l.start(10_000, 0), []*exec.Cmd{first}
	b.ReportMetric(l.longestPause(func() {
		for range 3 {
			processes = append(processes, l.run())
		}
		time.Sleep(8 * time.Second)
		for _, process := range processes[:2] {
			l.ok(process.Process.Signal(syscall.SIGTERM))
			l.ok(process.Wait())
		}
		time.Sleep(8 * time.Second)
	}).Seconds(), "s-paused-scaling")
	b.ReportMetric(l.longestPause(func() {
		l.ok(processes[2].Process.Kill())
		_ = processes[2].Wait()
		time.Sleep(15 * time.Second)
	}).Seconds(), "s-paused-by-kill")
	stop()
	l.check()
}

// BenchmarkMemory follows a process's memory with a cache a tenth the size of the rows, and one user sending half of
// the events.
func BenchmarkMemory(b *testing.B) {
	l, process := newBenchmark(b, "--cache", "6")
	resident := func() (mib float64) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Process.Pid))
		l.ok(err)
		return number(string(regexp.MustCompile(`VmRSS:\s+(\d+)`).FindSubmatch(status)[1])) / 1024
	}
	stop := l.start(5000, 0.5)
	for quarter := range 4 {
		peak := 0.0
		for end := time.Now().Add(*memoryTime / 4); time.Now().Before(end); time.Sleep(time.Second) {
			peak = max(peak, resident())
		}
		b.ReportMetric(peak, fmt.Sprint("MiB-peak-quarter-", quarter+1))
	}
	stop()
	l.check()
}
