package main

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal/internal/send"
	"shoal/pipeline/kafka"
)

const tick = 5 * time.Millisecond

// latency lets a system catch up, offers it a steady rate, and times markers from their acknowledgement until their
// change can be read. For shoal-replay, the topic is replayed meanwhile, limited to the same rate.
func (b *bench) latency(
	ctx context.Context, system string, w *workload, rate int, lasts time.Duration,
) (result, error) {
	producer, err := send.NewProducer(ctx, b.kafka, partitions)
	if err != nil {
		return nil, err
	}
	r, err := b.start(ctx, w, system, w.topic, b.newName())
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	moments, err := b.watchUntilStill(r, []moment{{reading: b.read(r)}})
	if err == nil && strings.HasPrefix(system, "shoal") {
		err = b.shoal(r.ctx, r, "wait")
	}
	if err != nil {
		return nil, err
	}
	replaying := system == "shoal-replay"
	if replaying {
		// It is stopped with r.
		go func() { _ = b.shoal(r.ctx, r, "replay", "--generation", "again", "--rate", strconv.Itoa(rate)) }()
	}

	// The first half warms the system up.
	acknowledged, read := make([]time.Time, 2*lasts/tick), make([]time.Time, 2*lasts/tick)
	before := b.read(r)
	group, running := errgroup.WithContext(r.ctx)
	group.Go(func() error {
		seen, prefix := 0, append([]byte{markerPrefix}, r.name...)
		return b.follow(running, moments[len(moments)-1].spans, func(record *kafka.Record) bool {
			if number, ok := bytes.CutPrefix(record.Key, prefix); ok {
				if n, _ := strconv.Atoi(string(number)); read[n].IsZero() {
					read[n], seen = time.Now(), seen+1
				}
			}
			return seen < len(read)
		})
	})
	group.Go(func() error { return offer(running, w, producer, r.name, rate, acknowledged) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	after := b.read(r)
	var delays []float64
	for n := len(read) / 2; n < len(read); n++ {
		delays = append(delays, read[n].Sub(acknowledged[n]).Seconds()*1000)
	}
	slices.Sort(delays)
	figures := result{
		"events/s offered": float64(rate) * 2 * lasts.Seconds() / acknowledged[len(read)-1].Sub(acknowledged[0]).Seconds(),
		"p50 ms":           delays[len(delays)/2],
		"p99 ms":           delays[len(delays)*99/100],
		"% of a core":      coreShare(before, after),
	}
	if !replaying {
		figures["% of a core idle"] = b.idle(r)
	}
	return figures, nil
}

// offer sends each tick's records and a marker, and notes when Kafka has acknowledged them.
func offer(
	ctx context.Context, w *workload, producer *send.Producer, run string, rate int, acknowledged []time.Time,
) error {
	next, err := w.source()
	began := time.Now()
	for n := 0; n < len(acknowledged) && err == nil; n++ {
		time.Sleep(time.Until(began.Add(time.Duration(n) * tick)))
		var key, value []byte
		for range max(1, rate*int(tick)/int(time.Second)) {
			key, value = next()
			err = cmp.Or(err, w.send(ctx, producer, key, value))
		}
		err = cmp.Or(err, w.sendMarker(ctx, producer, run+strconv.Itoa(n), key, value), producer.Flush(ctx))
		acknowledged[n] = time.Now()
	}
	return err
}

func (b *bench) idle(r *running) float64 {
	time.Sleep(3 * time.Second)
	before := b.read(r)
	time.Sleep(10 * time.Second)
	return coreShare(before, b.read(r))
}

// coreShare is the percentage of one core that a system and Redis used between two readings.
func coreShare(before, after reading) float64 {
	return 100 * (after.system + after.redis - before.system - before.redis) / (after.at - before.at)
}

// follow visits the committed records that come after the spans, until visit returns false.
func (b *bench) follow(
	ctx context.Context, spans map[kafka.Partition]kafka.Span, visit func(*kafka.Record) bool,
) error {
	from := map[kafka.Partition]int64{}
	for partition, span := range spans {
		from[partition] = span.Stable
	}
	reader := b.kafka.NewReader(ctx, from, kafka.ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		for _, part := range fetch.Parts {
			if slices.ContainsFunc(part.Records, func(record *kafka.Record) bool { return !visit(record) }) {
				return nil
			}
		}
		fetch.Release()
	}
	return context.Cause(ctx)
}
