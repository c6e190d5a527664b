package pipeline

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
)

// world is the simulation's network. Every call to Kafka or Redis stops here until the seeded scheduler
// picks it and decides its fate, so one actor runs at a time and a seed always gives the same history.
type world struct {
	control.Cluster // nil: what is not simulated must not be called
	random          *rand.Rand
	faulty          bool
	trace           uint64

	mutex   sync.Mutex
	waiting []*actor
	woken   chan struct{}

	logs map[kafka.Partition][]*kafka.Record
	// late holds writes that timed out and have yet to land.
	late []kafka.Batch
}

type actor struct {
	id          int
	ctx         context.Context
	kill        context.CancelFunc
	turn        chan fate
	pausedUntil time.Time
	done        atomic.Bool
}

type fate int

const (
	delivered fate = iota
	refused
	replyLost
	delayed
)

type actorKey struct{}

var errNetwork = control.Retriable(errors.New("simulated network fault"))

func (w *world) await(ctx context.Context) fate {
	a, scheduled := ctx.Value(actorKey{}).(*actor)
	if !scheduled {
		return delivered
	}
	w.mutex.Lock()
	w.waiting = append(w.waiting, a)
	w.mutex.Unlock()
	select {
	case w.woken <- struct{}{}:
	default:
	}
	if f := <-a.turn; ctx.Err() == nil {
		return f
	}
	return refused
}

// call applies a request unless it is refused, and fails unless its reply is delivered.
func (w *world) call(ctx context.Context, apply func() error) error {
	switch w.await(ctx) {
	case delivered:
		return apply()
	case replyLost:
		_ = apply()
	}
	return errNetwork
}

// step lets one waiting actor go on, or else lets time pass.
func (w *world) step() {
	synctest.Wait()
	w.mutex.Lock()
	slices.SortFunc(w.waiting, func(a, b *actor) int { return a.id - b.id })
	runnable := slices.DeleteFunc(
		slices.Clone(w.waiting),
		func(a *actor) bool { return a.ctx.Err() == nil && time.Now().Before(a.pausedUntil) },
	)
	w.mutex.Unlock()
	if len(runnable) == 0 {
		select {
		case <-w.woken:
		case <-time.After(100 * time.Millisecond):
		}
		return
	}
	a, f := runnable[w.random.IntN(len(runnable))], delivered
	if w.faulty && w.random.IntN(12) == 0 {
		f = fate(1 + w.random.IntN(3))
	}
	w.mutex.Lock()
	w.waiting = slices.DeleteFunc(w.waiting, func(other *actor) bool { return other == a })
	w.mutex.Unlock()
	w.note(a.id, f)
	a.turn <- f
	synctest.Wait()
}

func (w *world) note(what ...any) {
	digest := fnv.New64a()
	fmt.Fprint(digest, w.trace, what)
	w.trace = digest.Sum64()
}

func (w *world) DialHook(next redis.DialHook) redis.DialHook { return next }

func (w *world) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if cmd.Name() == "eval" ||
			cmd.Name() == "unwatch" { // a miss in the server's script cache and tidying a connection are no part of the history
			return next(context.WithoutCancel(ctx), cmd)
		}
		err := w.call(ctx, func() error { return next(context.Background(), cmd) })
		cmd.SetErr(err)
		return err
	}
}

func (w *world) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		return w.call(ctx, func() error { return next(context.Background(), cmds) })
	}
}

func (w *world) CreateTopic(_ context.Context, spec kafka.TopicSpec) error {
	for index := range spec.Partitions {
		if p := (kafka.Partition{Topic: spec.Name, Index: index}); w.logs[p] == nil {
			w.logs[p] = []*kafka.Record{}
		}
	}
	return nil
}

func (w *world) SessionTimeout() time.Duration { return time.Second }

func (w *world) TopicNames(context.Context) ([]string, error) { return nil, nil }

func (w *world) TopicSettings(context.Context, ...string) (map[string]map[string]string, error) {
	return nil, nil
}

func (w *world) Topics(_ context.Context, names ...string) (map[string]kafka.Topic, error) {
	topics := map[string]kafka.Topic{}
	for p := range maps.Keys(w.logs) {
		if slices.Contains(names, p.Topic) {
			topics[p.Topic] = kafka.Topic{Name: p.Topic, ID: [16]byte{1}, Partitions: topics[p.Topic].Partitions + 1}
		}
	}
	return topics, nil
}

func (w *world) Spans(ctx context.Context, partitions []kafka.Partition) (map[kafka.Partition]kafka.Span, error) {
	spans := map[kafka.Partition]kafka.Span{}
	return spans, w.call(ctx, func() error {
		for _, p := range partitions {
			spans[p] = kafka.Span{Stable: int64(len(w.logs[p])), End: int64(len(w.logs[p]))}
		}
		return nil
	})
}

func (w *world) ReadRange(_ context.Context, p kafka.Partition, from, to int64, visit func(*kafka.Record) error) error {
	for _, record := range w.logs[p][from:to] {
		if err := visit(record); err != nil {
			return err
		}
	}
	return nil
}

// Produce gives each batch its own fate, as they may go to different leaders.
func (w *world) Produce(ctx context.Context, batches []kafka.Batch) (err error) {
	for i := range batches {
		b := &batches[i]
		b.Offset, b.Err = int64(-1), errNetwork
		sent := kafka.Batch{Partition: b.Partition, Messages: unpack(b.Packed)}
		for _, m := range b.Messages {
			sent.Messages = append(sent.Messages, cloneMessage(m))
		}
		switch w.await(ctx) {
		case delivered:
			b.Offset, b.Err = w.append(sent), nil
		case replyLost:
			w.append(sent)
		case delayed:
			w.late = append(w.late, sent)
		case refused:
		}
		err = errors.Join(err, b.Err)
	}
	return err
}

func unpack(packed kafka.Packed) (messages []kafka.Message) {
	records, err := xerial.Decode(packed.Data)
	for range packed.Count {
		var record kmsg.Record
		if err = errors.Join(err, record.ReadFrom(records)); err != nil {
			panic(err)
		}
		records = records[kbin.VarintLen(record.Length)+int(record.Length):]
		m := kafka.Message{Key: record.Key, Value: record.Value}
		for _, h := range record.Headers {
			m.Headers = append(m.Headers, kafka.Header(h))
		}
		messages = append(messages, m)
	}
	return messages
}

func cloneMessage(m kafka.Message) kafka.Message {
	clone := kafka.Message{Key: slices.Clone(m.Key), Value: slices.Clone(m.Value)}
	for _, h := range m.Headers {
		clone.Headers = append(clone.Headers, kafka.Header{Key: h.Key, Value: slices.Clone(h.Value)})
	}
	return clone
}

func (w *world) append(b kafka.Batch) (landed int64) {
	landed = int64(len(w.logs[b.Partition]))
	for i, m := range b.Messages {
		record := &kafka.Record{
			Topic:     b.Topic,
			Partition: int32(b.Index),
			Offset:    landed + int64(i),
			Key:       m.Key,
			Value:     m.Value,
			Timestamp: time.Now(),
		}
		record.Headers = append(record.Headers, m.Headers...)
		w.logs[b.Partition] = append(w.logs[b.Partition], record)
		if strings.HasSuffix(b.Topic, ".changes") {
			w.note(m.Value)
		}
	}
	return landed
}

func (w *world) landLateWrite() {
	i := w.random.IntN(len(w.late))
	w.append(w.late[i])
	w.late = slices.Delete(w.late, i, i+1)
}

// fetch returns some of a partition's records from an offset, or nil if there are none yet.
func (w *world) fetch(p kafka.Partition, from int64) *kafka.Fetch {
	log := w.logs[p]
	if from >= int64(len(log)) {
		return nil
	}
	next := min(int64(len(log)), from+1+w.random.Int64N(25))
	return &kafka.Fetch{Parts: []kafka.Part{{Partition: p, Records: log[from:next], Next: next, Stable: int64(len(log))}}}
}
