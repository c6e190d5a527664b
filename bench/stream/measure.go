package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"shoal/pipeline/kafka"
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

// throughput times a system from when it has passed the warm-up markers, on average, until it has passed all the last ones.
// The learning run has no model to start from, and is timed from its start until `shoal wait` returns. A replay then follows it.
func (b *bench) throughput(ctx context.Context, system string, w *workload) (result, error) {
	r, err := b.start(ctx, w, system, w.topic)
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	figures, began, events, stateBefore := result{}, b.read(r), float64(w.events), b.redisBytes(ctx, "used_memory")
	var ended reading
	if system == "shoal-learning" || system == "shoal-replay" {
		if err = b.shoal(r.ctx, r, "wait"); err == nil && system == "shoal-replay" {
			began, stateBefore = b.read(r), b.redisBytes(ctx, "used_memory")
			err = b.shoal(r.ctx, r, "replay", "--generation", "again")
		}
		ended = b.read(r)
	} else {
		events *= 1 - warmShare
		began, ended, err = b.betweenMarkers(r, w, figures)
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
		figures["MB memory"] += b.redisBytes(ctx, "used_memory_rss") / 1e6
		figures["Redis bytes a user"] = (b.redisBytes(ctx, "used_memory") - stateBefore) / float64(len(w.seen))
	}
	return figures, nil
}

// moment is a reading with the offsets up to which the output could then be read.
type moment struct {
	reading
	spans map[kafka.Partition]kafka.Span
}

func (m moment) published() (offsets int64) {
	for _, span := range m.spans {
		offsets += span.Stable
	}
	return offsets
}

// watch adds moments until the output has grown and then stood still, but for a sweep's trickle.
// Reading it meanwhile would take CPU from the system.
func (b *bench) watch(r *running, moments []moment) ([]moment, error) {
	const pace, stillness, patience = 50 * time.Millisecond, 4, 120
	for first := moments[len(moments)-1]; ; time.Sleep(pace) {
		spans, err := b.kafka.Spans(r.ctx, r.output.All())
		if err != nil {
			return nil, cmp.Or(context.Cause(r.ctx), err)
		}
		now := moment{b.read(r), spans}
		moments = append(moments, now)
		since := moments[slices.IndexFunc(moments, func(m moment) bool { return m.published() >= now.published()-now.published()/500 })]
		switch still := now.at - since.at; {
		case still > stillness && now.published() > first.published():
			return moments, nil
		case still > patience:
			return nil, errors.New("the output stopped before the last marker")
		}
	}
}

// betweenMarkers also checks the output, and counts it into figures.
func (b *bench) betweenMarkers(r *running, w *workload, figures result) (began, ended reading, err error) {
	moments, answers, seen := []moment{{reading: b.read(r)}}, w.newAnswers(), map[string]bool{}
	visit := func(partition kafka.Partition, record *kafka.Record) error {
		if record.Key[0] != markerPrefix {
			return answers.add(record.Key, record.Value)
		} else if seen[string(record.Key)] {
			return nil
		}
		seen[string(record.Key)] = true
		m := moments[slices.IndexFunc(moments, func(m moment) bool { return m.spans[partition].Stable > record.Offset })].reading
		if record.Key[1] == '0' {
			began = reading{at: began.at + m.at/markers, system: began.system + m.system/markers, redis: began.redis + m.redis/markers, kafka: began.kafka + m.kafka/markers}
		} else if m.at > ended.at {
			ended = m
		}
		return nil
	}
	for err == nil && len(seen) < 2*markers {
		from := moments[len(moments)-1].spans
		if moments, err = b.watch(r, moments); err != nil {
			return began, ended, err
		}
		for partition, span := range moments[len(moments)-1].spans {
			err = cmp.Or(err, b.kafka.ReadRange(r.ctx, partition, from[partition].Stable, span.Stable, func(record *kafka.Record) error { return visit(partition, record) }))
		}
	}
	figures["changes an event"] = float64(moments[len(moments)-1].published()) / float64(w.events)
	return began, ended, cmp.Or(err, answers.check())
}

func (b *bench) redisBytes(ctx context.Context, field string) float64 {
	bytes, _ := strconv.ParseFloat(b.redis.InfoMap(ctx, "memory").Item("Memory", field), 64)
	return bytes
}
