//go:build unix

package fold_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"
)

// BenchmarkEvent gives each event a row of its own, as happens with a million users: it unpacks, folds, scores,
// packs and writes any change. Each job is run with some history and with 40 times as much.
func BenchmarkEvent(b *testing.B) {
	for _, job := range []struct {
		name      string
		histories []int
	}{
		{"usage", []int{12, 480}},
		{"telecom", []int{20, 800}},
		{"video", []int{50, 500, 2000}},
		{"hotel", []int{12, 50, 480, 2000}},
	} {
		for _, history := range job.histories {
			b.Run(fmt.Sprint(job.name, "/", history), func(b *testing.B) {
				measureEvents(b, newWorkload(b, job.name, max(200, min(2000, 400_000/history)), history))
			})
		}
	}
}

func measureEvents(b *testing.B, w *workload) {
	var message []byte
	events, written, changes := 0, 0, 0
	began := cpuTime(b)
	b.ReportAllocs()
	for b.Loop() {
		next := &w.next[events%len(w.next)]
		result, err := w.folder.Apply(next.user, next.head, next.events)
		check(b, err)
		for i := range result.Changes {
			message = w.folder.AppendChange(message[:0], &result.Changes[i])
		}
		written += len(result.Row)
		for _, part := range result.Parts {
			written += len(part.Data)
		}
		events++
		changes += len(result.Changes)
	}
	b.ReportMetric(float64(cpuTime(b)-began)/float64(events), "cpu-ns/op")
	b.ReportMetric(float64(written)/float64(events), "written-B/op")
	b.ReportMetric(float64(changes)/float64(events), "changes/op")
	row, _ := w.meanSize()
	b.ReportMetric(float64(row), "stored-B/user")
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
