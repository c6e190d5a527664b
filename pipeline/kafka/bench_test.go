package kafka_test

import (
	"runtime"
	"runtime/debug"
	"syscall"
	"testing"

	"shoal/pipeline/kafka"
)

// BenchmarkRead reads 120-byte records. Its cpu-ns/op is this process's CPU time for one.
func BenchmarkRead(b *testing.B) {
	const batchSize, stored = 5000, 1_000_000
	r := newRig(b, 1)
	batch := []kafka.Batch{{Partition: r.at(0), Messages: make([]kafka.Message, batchSize)}}
	for i := range batch[0].Messages {
		batch[0].Messages[i].Value = make([]byte, 120)
	}
	for range stored / batchSize {
		r.must(r.Produce(r.ctx, batch))
	}
	rows := make([]byte, 100<<20) // the collector runs as often as it would beside a cache
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	cpu := func() int64 {
		var usage syscall.Rusage
		r.must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	b.ReportAllocs()
	b.ResetTimer()
	began, read := cpu(), 0
	for read < b.N {
		r.must(r.ReadRange(r.ctx, r.at(0), 0, stored, func(record *kafka.Record) error {
			read += len(record.Value) / 120
			return nil
		}))
	}
	b.ReportMetric(float64(cpu()-began)/float64(read), "cpu-ns/op")
	runtime.KeepAlive(rows)
}
