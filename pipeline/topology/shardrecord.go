package topology

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"shoal/internal/wire"
	"shoal/pipeline/kafka"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
	"shoal/stages/formatone"
	"shoal/stages/sharding"
	"shoal/stages/userdata"
	"shoal/state"
)

// A record of the shard topic carries a run of one stream's events, in the stream's order:
//
//	format, flags, the first record's Kafka timestamp, the stream's name
//	if it is a retry: the stream that its one source record is from, and that record's offset there
//	for each event: its offset less the previous one's, the user, the event
const shardRecordFormat = 2

// The flags of a shard record.
const (
	hadBacklog = 1 << iota
	isRetry
)

// retryStream names the retried records in the shards' marks. No topic can have this name.
const retryStream = "(retries)"

const (
	// fullShardBatch leaves room under the broker's limit for one more event of the largest size.
	fullShardBatch = 256 << 10
	// fullShardRecord lets a batch be split for a topic with a low max.message.bytes.
	fullShardRecord = 32 << 10
	// recordOverhead is an upper bound on what Kafka adds to a record.
	recordOverhead = 64
)

// Arrival says when a run of records reached their source topic, and whether more were waiting behind them.
type Arrival struct {
	At      time.Time
	Backlog bool
}

// ShardBatcher gathers events into one batch for each shard.
type ShardBatcher struct {
	topic  string
	shards []shardBuffer
	header []byte
	// run counts the calls to Begin and Cut, after each of which a shard's next event starts a record.
	run  int
	full bool
}

type shardBuffer struct {
	data   []byte
	starts []int // of its records
	run    int
	offset int64
}

func (s *shardBuffer) lastRecordIsFull() bool {
	return len(s.data)-s.starts[len(s.starts)-1] > fullShardRecord
}

// NewShardBatcher returns an empty batcher for a shard topic.
func NewShardBatcher(topic string, shards int) *ShardBatcher {
	return &ShardBatcher{topic: topic, shards: make([]shardBuffer, shards)}
}

// Begin says which stream the next events come from.
func (b *ShardBatcher) Begin(stream string, from Arrival) {
	flags := byte(0)
	if from.Backlog {
		flags = hadBacklog
	}
	b.begin(flags, from.At, stream)
}

// BeginRetry says that the next events are those of one retried record. They are numbered in a stream of their own,
// so they take along the record's place in its source, by which a shard tells whether an erasure covers them.
func (b *ShardBatcher) BeginRetry(origin string, offset int64, at time.Time) {
	b.begin(isRetry, at, retryStream)
	b.header = wire.AppendBytes(b.header, origin)
	b.header = binary.AppendVarint(b.header, offset)
}

func (b *ShardBatcher) begin(flags byte, at time.Time, stream string) {
	b.header = append(b.header[:0], shardRecordFormat, flags)
	b.header = binary.AppendVarint(b.header, at.UnixMilli())
	b.header = wire.AppendBytes(b.header, stream)
	b.run++
}

// Add copies in the event of the record at offset.
func (b *ShardBatcher) Add(offset int64, user []byte, event aggregate.Event) {
	shard := &b.shards[sharding.Of(user, len(b.shards))]
	if shard.run != b.run || offset != shard.offset && shard.lastRecordIsFull() {
		shard.run = b.run
		shard.offset = 0
		shard.starts = append(shard.starts, len(shard.data))
		shard.data = append(shard.data, b.header...)
	}
	data := binary.AppendUvarint(shard.data, uint64(offset-shard.offset))
	data = wire.AppendBytes(data, user)
	shard.data = wire.AppendBytes(data, event)
	shard.offset = offset
	if len(shard.data)+recordOverhead*len(shard.starts) > fullShardBatch {
		b.full = true
	}
}

// Full reports that the batches must be cut before the next event is added.
func (b *ShardBatcher) Full() bool { return b.full }

// Cut empties the batcher and returns its batches, which are valid until the next Add. All must be acknowledged
// before then, so that no shard gets a stream's later events before its earlier ones. That is what lets a
// high-water mark drop repeats and nothing else.
func (b *ShardBatcher) Cut() []kafka.Batch {
	var batches []kafka.Batch
	for index := range b.shards {
		shard := &b.shards[index]
		if len(shard.starts) == 0 {
			continue
		}
		messages := make([]kafka.Message, len(shard.starts))
		end := len(shard.data)
		for i, start := range slices.Backward(shard.starts) {
			messages[i].Value = shard.data[start:end]
			end = start
		}
		partition := kafka.Partition{Topic: b.topic, Index: index}
		batches = append(batches, kafka.Batch{Partition: partition, Messages: messages})
		shard.data = shard.data[:0]
		shard.starts = shard.starts[:0]
	}
	b.full = false
	b.run++
	return batches
}

// Marks are a shard's high-water marks: for each stream and source, the offset after the last event taken.
type Marks map[string][]int64

// Clone returns a copy that shares nothing with m.
func (m Marks) Clone() Marks {
	clone := make(Marks, len(m))
	for stream, next := range m {
		clone[stream] = slices.Clone(next)
	}
	return clone
}

// Taken gathers the events that Marks.Take finds to be new.
type Taken struct {
	Waiting userdata.Entries
	// The events that Cuts covers leave only their times, so that a replay finds the clock that the live run had.
	Cuts  fold.Cuts
	Times fold.Timeline
	// Carried is set in a shard whose rows and timeline were copied from another generation. The events before its cut
	// are in that timeline already, so Times gets those of all the others, and the folder must count none.
	Carried *state.Cut
}

// Take adds to into those events of a shard record that are past their mark. Two routers cut
// their batches differently, so a record may be part repeat and part new. The events of one source record
// share its offset. They are never split between shard records, so they are taken or dropped together.
func (m Marks) Take(into *Taken, plan *aggregate.Plan, record []byte) (taken int64, from Arrival, err error) {
	r := wire.NewReader(record)
	format := r.Byte()
	var older *formatone.Converter // for what an earlier release left unread
	if format == formatone.Format {
		older = formatone.New(plan)
	} else if format != shardRecordFormat {
		return 0, from, fmt.Errorf("format %d is not Shoal's, or needs a newer Shoal", format)
	}
	flags := r.Byte()
	from.Backlog = flags&hadBacklog != 0
	from.At = time.UnixMilli(r.Int())
	stream := r.Bytes()
	next := m[string(stream)]
	if sources := len(plan.Spec().Sources); len(next) < sources {
		next = make([]int64, sources)
		m[string(stream)] = next
	}
	var firstUncounted, originOffset int64
	origin := stream
	if flags&isRetry != 0 {
		origin = r.Bytes()
		originOffset = r.Int()
	} else if into.Carried != nil {
		firstUncounted = into.Carried.Before[string(stream)]
	}
	mayBeErased := into.Cuts.Highest(origin)
	lastOffset, lastSource := int64(-1), 0 // of the event last taken
	for offset := int64(0); r.Len() > 0; {
		offset += int64(r.Uint())
		user := r.Bytes()
		event := aggregate.Event(r.Bytes())
		if older != nil {
			event, err = older.Event(nil, event)
		}
		if err != nil || !plan.Valid(event) || offset == math.MaxInt64 || len(user) > userdata.LongestEntryUser {
			return taken, from, wire.ErrCorrupt
		}
		sameRecord := offset == lastOffset && event.Source() == lastSource
		mark := &next[event.Source()]
		if offset < *mark && !sameRecord {
			continue
		}
		*mark = offset + 1
		lastOffset, lastSource = offset, event.Source()
		taken++
		if flags&isRetry == 0 {
			originOffset = offset
		}
		erased := originOffset < mayBeErased && into.Cuts.Covers(user, origin, originOffset)
		if !erased {
			into.Waiting.Add(user, event)
		}
		if (erased || into.Carried != nil) && offset >= firstUncounted && plan.IsActivity(event) {
			into.Times.Observe(event.Time())
		}
	}
	return taken, from, r.Err()
}
