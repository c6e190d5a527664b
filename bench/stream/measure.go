package main

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/broker"
)

// result is one run's figures, by name.
type result map[string]float64

// follow visits a topic's committed records from its start, until visit returns false.
func (b *bench) follow(ctx context.Context, topic broker.Topic, visit func(*kgo.Record) bool) error {
	from := map[broker.Partition]int64{}
	for _, partition := range topic.All() {
		from[partition] = 0
	}
	reader := b.kafka.NewReader(ctx, from, broker.ReadOptions{})
	defer reader.Close()
	for fetch := range reader.Fetches() {
		if fetch.Err != nil {
			return fetch.Err
		}
		for _, part := range fetch.Parts {
			if slices.ContainsFunc(part.Records, func(record *kgo.Record) bool { return !visit(record) }) {
				return nil
			}
		}
		fetch.Release()
	}
	return context.Cause(ctx)
}

func (b *bench) eachRecord(ctx context.Context, topic broker.Topic, visit func(key, value []byte)) error {
	spans, err := b.kafka.Spans(ctx, topic.All())
	for partition, span := range spans {
		err = cmp.Or(err, b.kafka.ReadRange(ctx, partition, 0, span.Stable, func(record *kgo.Record) error {
			visit(record.Key, record.Value)
			return nil
		}))
	}
	return err
}

// reading is the clock and the CPU seconds used so far.
type reading struct{ at, system, redis, kafka float64 }

func (b *bench) read(r *running) (now reading) {
	now.at = float64(time.Now().UnixNano()) / 1e9
	now.system, _ = usage(r.pid)
	now.redis, _ = usage(b.redisPID)
	now.kafka, _ = usage(b.kafkaPID)
	return now
}

// throughput times a system from when it has passed the warm-up markers, on average, until it has passed all the last ones.
// The learning run has no model to start from, and is timed from its start until `shoal wait` returns. A replay then follows it.
func (b *bench) throughput(ctx context.Context, system string, w *workload) (result, error) {
	r, err := b.start(ctx, w, system, w.topic)
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	began, events, stateBefore := b.read(r), float64(w.events), b.redisBytes(ctx, "used_memory")
	learning := system == "shoal-learning" || system == "shoal-replay"
	if learning {
		if err = b.shoal(r.ctx, r, "wait"); err == nil && system == "shoal-replay" {
			began, stateBefore = b.read(r), b.redisBytes(ctx, "used_memory")
			err = b.shoal(r.ctx, r, "replay", "--generation", "again")
		}
	} else {
		began, events = reading{}, events*(1-warmShare)
		seen := map[string]bool{}
		err = b.follow(r.ctx, r.output, func(record *kgo.Record) bool {
			if record.Key[0] == markerPrefix && !seen[string(record.Key)] {
				if seen[string(record.Key)] = true; record.Key[1] == '0' {
					now := b.read(r)
					began = reading{began.at + now.at/markers, began.system + now.system/markers, began.redis + now.redis/markers, began.kafka + now.kafka/markers}
				}
			}
			return len(seen) < 2*markers
		})
	}
	if err != nil {
		return nil, err
	}
	ended := b.read(r)
	_, memory := usage(r.pid)
	figures := result{
		"events/s":        events / (ended.at - began.at),
		"µs CPU an event": (ended.system + ended.redis - began.system - began.redis) / events * 1e6,
		"of which Redis":  (ended.redis - began.redis) / events * 1e6,
		"µs of Kafka's":   (ended.kafka - began.kafka) / events * 1e6,
		"MB memory":       memory / 1e6,
	}
	if state := b.redisBytes(ctx, "used_memory") - stateBefore; strings.HasPrefix(system, "shoal") || system == "increments" {
		figures["MB memory"] += b.redisBytes(ctx, "used_memory_rss") / 1e6
		figures["Redis bytes a user"] = state / float64(len(w.seen))
	}
	if learning {
		return figures, nil
	}
	changes, err := b.check(ctx, w, r.output)
	figures["changes an event"] = float64(changes) / float64(w.events)
	return figures, err
}

func (b *bench) redisBytes(ctx context.Context, field string) float64 {
	bytes, _ := strconv.ParseFloat(b.redis.InfoMap(ctx, "memory").Item("Memory", field), 64)
	return bytes
}
