package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"time"
)

// result is one run's figures, by name.
type result map[string]float64

// reading is the clock, the CPU seconds used so far, and the peak of memory.
type reading struct{ at, system, redis, kafka, memory float64 }

func (b *bench) read(r *running) (now reading) {
	now.at = float64(time.Now().UnixNano()) / 1e9
	now.system, now.memory = usage(r.pid)
	now.redis, _ = usage(b.redisPID)
	now.kafka, _ = usage(b.kafkaPID)
	return now
}

// throughput times a system between the two waves of markers. The learning run has no model to start from,
// and is timed from its start until `shoal wait` returns. A replay then follows it.
func (b *bench) throughput(ctx context.Context, system string, w *workload) (result, error) {
	r, err := b.start(ctx, w, system, w.topic, b.newName())
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	figures := result{}
	events := float64(w.events)
	began, stateBefore := b.read(r), b.redisInfo(ctx, "used_memory")
	sentBefore := b.redisInfo(ctx, "total_net_input_bytes")
	var ended reading
	switch system {
	case "shoal-learning":
		err = b.shoal(r.ctx, r, "wait")
		ended = b.read(r)
	case "shoal-replay":
		err = b.shoal(r.ctx, r, "wait")
		began, stateBefore = b.read(r), b.redisInfo(ctx, "used_memory")
		sentBefore = b.redisInfo(ctx, "total_net_input_bytes")
		err = cmp.Or(err, b.shoal(r.ctx, r, "replay", "--generation", "again"))
		ended = b.read(r)
	default:
		var passed map[string]reading
		passed, err = b.passMarkers(r, w, figures)
		began, ended = timedPart(passed)
		events *= 1 - warmShare
	}
	if err != nil {
		return nil, err
	}
	figures["events/s"] = events / (ended.at - began.at)
	figures["µs CPU an event"] = (ended.system + ended.redis - began.system - began.redis) / events * 1e6
	figures["µs of Kafka's"] = (ended.kafka - began.kafka) / events * 1e6
	figures["MB memory"] = ended.memory / 1e6
	if strings.HasPrefix(system, "shoal") || system == "increments" {
		figures["µs of that in Redis"] = (ended.redis - began.redis) / events * 1e6
		figures["MB memory"] += b.redisInfo(ctx, "used_memory_rss") / 1e6
		figures["Redis bytes a user"] = (b.redisInfo(ctx, "used_memory") - stateBefore) / float64(len(w.seen))
		sent := b.redisInfo(ctx, "total_net_input_bytes") - sentBefore
		figures["bytes to Redis an event"] = sent / float64(w.events)
	}
	return figures, nil
}

// redisInfo reads a figure of Redis's memory or statistics.
func (b *bench) redisInfo(ctx context.Context, field string) float64 {
	info := b.redis.InfoMap(ctx, "memory", "stats")
	figure, _ := strconv.ParseFloat(info.Item("Memory", field)+info.Item("Stats", field), 64)
	return figure
}
