package pipeline

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"shoal/pipeline/broker"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

// A record of the shard topic carries a run of one stream's events, in the stream's order:
//
//	format, whether the router had a backlog, the first record's Kafka timestamp, the stream's name
//	for each event: its offset less the previous one's, the user, the event
const shardRecordFormat = 1

// fullShardBatch leaves room under the broker's limit for one more event of the largest size.
const (
	fullShardBatch = 256 << 10
	largestEvent   = broker.MaxBatchBytes - 2*fullShardBatch
)

// shardWriter gathers events into one batch for each shard.
type shardWriter struct {
	pipeline *Pipeline
	topic    string
	shards   []shardBuffer
	header   []byte
	run      int
	full     bool
}

type shardBuffer struct {
	data   []byte
	starts []int // of its records
	run    int
	offset int64
}

func newShardWriter(p *Pipeline, topic string, shards int) *shardWriter {
	return &shardWriter{pipeline: p, topic: topic, shards: make([]shardBuffer, shards)}
}

// arrival says when a run of records reached their source topic, and whether more were waiting behind them.
type arrival struct {
	at      time.Time
	backlog bool
}

// begin says which stream the next events come from.
func (w *shardWriter) begin(stream string, from arrival) {
	backlog := byte(0)
	if from.backlog {
		backlog = 1
	}
	w.header = wire.AppendBytes(binary.AppendVarint(append(w.header[:0], shardRecordFormat, backlog), from.at.UnixMilli()), stream)
	w.run++
}

func (w *shardWriter) add(offset int64, user []byte, event aggregate.Event) {
	b := &w.shards[fold.ShardOf(user, len(w.shards))]
	if b.run != w.run {
		b.run, b.offset, b.starts = w.run, 0, append(b.starts, len(b.data))
		b.data = append(b.data, w.header...)
	}
	b.data = wire.AppendBytes(wire.AppendBytes(binary.AppendUvarint(b.data, uint64(offset-b.offset)), user), event)
	b.offset = offset
	w.full = w.full || len(b.data)+64*len(b.starts) > fullShardBatch
}

// flush returns only when every batch is acknowledged, so no shard ever gets a stream's later
// events before its earlier ones. That is what lets a high-water mark drop repeats and nothing else.
func (w *shardWriter) flush(ctx context.Context) error {
	var batches []broker.Batch
	for index := range w.shards {
		b := &w.shards[index]
		if len(b.starts) == 0 {
			continue
		}
		messages, end := make([]broker.Message, len(b.starts)), len(b.data)
		for i := len(messages) - 1; i >= 0; i-- {
			messages[i].Value, end = b.data[b.starts[i]:end], b.starts[i]
		}
		batches = append(batches, broker.Batch{Partition: broker.Partition{Topic: w.topic, Index: index}, Messages: messages})
		b.data, b.starts = b.data[:0], b.starts[:0]
	}
	w.full = false
	w.run++
	return w.pipeline.produce(ctx, batches...)
}

// marks hold, for each stream and source, the offset after the last event taken.
type marks map[string][]int64

// take adds to waiting those events of a shard record that are past their mark. Two routers cut
// their batches differently, so a record may be part repeat and part new.
func (m marks) take(waiting *fold.Entries, plan *aggregate.Plan, record []byte) (taken int64, from arrival, err error) {
	r := wire.NewReader(record)
	if format := r.Byte(); format != shardRecordFormat {
		return 0, from, fmt.Errorf("format %d is not Shoal's, or needs a newer Shoal", format)
	}
	from = arrival{backlog: r.Byte() != 0, at: time.UnixMilli(r.Int())}
	stream := r.Bytes()
	next, sources := m[string(stream)], len(plan.Spec().Sources)
	if len(next) < sources {
		next = make([]int64, sources)
		m[string(stream)] = next
	}
	for offset := int64(0); r.Len() > 0; {
		offset += int64(r.Uint())
		user, event := r.Bytes(), aggregate.Event(r.Bytes())
		if !plan.Valid(event) || offset == math.MaxInt64 || len(user) > fold.LongestEntryUser {
			return taken, from, wire.ErrCorrupt
		}
		if mark := &next[event.Source()]; offset >= *mark {
			*mark = offset + 1
			waiting.Add(user, event)
			taken++
		}
	}
	return taken, from, r.Err()
}
