package kafka_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"syscall"
	"testing"

	kafkago "github.com/segmentio/kafka-go"

	"shoal/pipeline/kafka"
)

func cpuTime(b *testing.B) int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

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
	b.ReportAllocs()
	b.ResetTimer()
	began, read := cpuTime(b), 0
	for read < b.N {
		r.must(r.ReadRange(r.ctx, r.at(0), 0, stored, func(record *kafka.Record) error {
			read += len(record.Value) / 120
			return nil
		}))
	}
	b.ReportMetric(float64(cpuTime(b)-began)/float64(read), "cpu-ns/op")
	runtime.KeepAlive(rows)
}

// BenchmarkProduce writes one batch of 120-byte records to each of 16 partitions, by the adapter and by kafka-go's
// own encoder and routing. Its cpu-ns/record is this process's CPU time, so it needs a real broker.
func BenchmarkProduce(b *testing.B) {
	const partitions = 16
	r := newRig(b, partitions)
	library, value := r.kafkaGo(), make([]byte, 120)
	for _, size := range []int{10, 2000} {
		measure := func(name string, write func()) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				began := cpuTime(b)
				for b.Loop() {
					write()
				}
				b.ReportMetric(float64(cpuTime(b)-began)/float64(b.N*partitions*size), "cpu-ns/record")
			})
		}
		batches := make([]kafka.Batch, partitions)
		for i := range batches {
			batches[i] = kafka.Batch{Partition: r.at(i), Messages: slices.Repeat([]kafka.Message{{Value: value}}, size)}
		}
		measure("adapter", func() { r.must(r.Produce(r.ctx, batches)) })
		records := make([]kafkago.Record, size)
		measure("kafka-go", func() {
			for index := range partitions {
				for i := range records {
					records[i].Value = kafkago.NewBytes(value)
				}
				r.must(r.kafkaGoWrite(library, index, records...).Error)
			}
		})
	}
}
