package pipeline

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"sync"

	"github.com/klauspost/compress/s2"

	"shoal/pipeline/broker"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

// An outbox is a commit's changes as they will be published: compressed blocks, each of which
// becomes one Kafka batch. A block lists version, key and value, which is empty for a tombstone.
type outboxWriter struct {
	blocks, block, value, compressed []byte
	size                             int
}

// messageOverhead is more than a change's headers take.
const messageOverhead = 400

func (o *outboxWriter) reset() { o.blocks, o.block, o.size = nil, o.block[:0], 0 }

func (o *outboxWriter) add(folder *fold.Folder, result *fold.Result) {
	for i := range result.Changes {
		o.value = folder.AppendChange(o.value[:0], &result.Changes[i])
		o.append(result.Changes[i].Version, result.User, o.value)
	}
	if result.Tombstone != 0 {
		o.append(result.Tombstone, result.User, nil)
	}
}

func (o *outboxWriter) append(version int64, user, value []byte) {
	size := len(user) + len(value) + messageOverhead
	if o.size+size > broker.MaxBatchBytes {
		o.finish()
	}
	o.block = wire.AppendBytes(wire.AppendBytes(binary.AppendVarint(o.block, version), user), value)
	o.size += size
}

func (o *outboxWriter) finish() []byte {
	if len(o.block) > 0 {
		o.compressed = s2.Encode(o.compressed[:cap(o.compressed)], o.block)
		o.blocks, o.block, o.size = wire.AppendBytes(o.blocks, o.compressed), o.block[:0], 0
	}
	return o.blocks
}

// VersionHeader holds a change's version in decimal. A tombstone has it nowhere else.
const VersionHeader = "version"

// outboxReader turns a block into messages, reusing its memory.
type outboxReader struct {
	block, text []byte
	headers     []broker.Header
	messages    []broker.Message
}

var outboxReaders = sync.Pool{New: func() any { return new(outboxReader) }}

var (
	specVersion = broker.Header{Key: "ce_specversion", Value: []byte("1.0")}
	changeType  = broker.Header{Key: "ce_type", Value: []byte("shoal.segment.changed")}
	removalType = broker.Header{Key: "ce_type", Value: []byte("shoal.user.removed")}
	jsonContent = broker.Header{Key: "content-type", Value: []byte("application/json")}
)

func (o *outboxReader) read(compressed []byte, source broker.Header) (_ []broker.Message, err error) {
	if o.block, err = s2.Decode(o.block[:cap(o.block)], compressed); err != nil {
		return nil, err
	}
	o.text, o.headers, o.messages = o.text[:0], o.headers[:0], o.messages[:0]
	r := wire.NewReader(o.block)
	for r.Len() > 0 {
		version, message := r.Int(), broker.Message{Key: r.Bytes(), Value: r.Bytes()}
		start, first := len(o.text), len(o.headers)
		o.text = strconv.AppendInt(o.text, version, 10)
		middle := len(o.text)
		o.text = fold.AppendID(o.text, message.Key, version)
		o.headers = append(o.headers, specVersion, source,
			broker.Header{Key: "ce_id", Value: o.text[middle:]}, broker.Header{Key: VersionHeader, Value: o.text[start:middle]})
		if len(message.Value) == 0 {
			message.Value, o.headers = nil, append(o.headers, removalType)
		} else {
			o.headers = append(o.headers, changeType, jsonContent)
		}
		message.Headers = o.headers[first:]
		o.messages = append(o.messages, message)
	}
	return o.messages, r.Err()
}

func (w *worker) changesPartition() broker.Partition {
	return broker.Partition{Topic: ChangesTopic(w.name), Index: w.index}
}

// publish sends the outbox and then trims it. The tail advances only past batches that land exactly on it:
// anywhere else, the partition holds records that the rows do not account for, and check repairs them.
func (w *worker) publish(ctx context.Context) error {
	if len(w.outbox) == 0 {
		return nil
	}
	reader := outboxReaders.Get().(*outboxReader)
	defer outboxReaders.Put(reader)
	source := broker.Header{Key: "ce_source", Value: []byte("/shoal/" + w.name)}
	for blocks := wire.NewReader(w.outbox); blocks.Len() > 0; {
		messages, err := reader.read(blocks.Bytes(), source)
		if err != nil {
			return fmt.Errorf("the outbox in Redis is unreadable: %w", err)
		}
		landed, err := w.produceOne(ctx, broker.Batch{Partition: w.changesPartition(), Messages: messages})
		if err != nil {
			return err
		}
		if landed == w.tail {
			w.tail += int64(len(messages))
		} else {
			w.gap = true
		}
	}
	w.outbox = nil
	if w.gap && !w.repairing {
		return w.repair(ctx) // before the trim, so that a barrier waits for it
	}
	return w.trim(ctx)
}

func (w *worker) trim(ctx context.Context) error {
	if !w.repairing {
		w.published = w.tail
	}
	return w.retry(ctx, "trim the outbox", func() error { return w.owner.Trim(ctx, w.published) })
}
