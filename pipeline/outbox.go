package pipeline

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"shoal/pipeline/broker"
	"shoal/stages/fold"
	"shoal/stages/wire"
)

// VersionHeader holds a change's version in decimal. A tombstone has it nowhere else.
const VersionHeader = "version"

// fullChangesBatch leaves room under the broker's limit for data that will not compress.
const fullChangesBatch = broker.MaxBatchBytes * 3 / 4

var (
	specVersion = broker.Header{Key: "ce_specversion", Value: []byte("1.0")}
	changeType  = broker.Header{Key: "ce_type", Value: []byte("shoal.segment.changed")}
	removalType = broker.Header{Key: "ce_type", Value: []byte("shoal.user.removed")}
	jsonContent = broker.Header{Key: "content-type", Value: []byte("application/json")}
)

// An outbox is a commit's changes just as they will be published: for each Kafka batch, its count and its packed records.
type outboxWriter struct {
	source             broker.Header
	packer             broker.Packer
	batches, value, id []byte
}

func newOutboxWriter(pipeline string) outboxWriter {
	return outboxWriter{source: broker.Header{Key: "ce_source", Value: []byte("/shoal/" + pipeline)}}
}

func (o *outboxWriter) reset() {
	o.finish()
	o.batches = o.batches[:0]
}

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
	if o.packer.Size()+len(user)+len(value) > fullChangesBatch {
		o.finish()
	}
	o.id = fold.AppendID(o.id[:0], user, version)
	headers := []broker.Header{
		specVersion, o.source, {Key: "ce_id", Value: o.id}, {Key: VersionHeader, Value: o.id[:bytes.IndexByte(o.id, '-')]}, changeType, jsonContent,
	}
	if value == nil {
		headers = append(headers[:len(headers)-2], removalType)
	}
	o.packer.Add(&broker.Message{Key: user, Value: value, Headers: headers})
}

// finish returns the outbox, which is valid until reset.
func (o *outboxWriter) finish() []byte {
	if o.packer.Size() > 0 {
		packed := o.packer.Finish()
		o.batches = wire.AppendBytes(binary.AppendUvarint(o.batches, uint64(packed.Count)), packed.Data)
	}
	return o.batches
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
	for batches := wire.NewReader(w.outbox); batches.Len() > 0; {
		packed := broker.Packed{Count: int(batches.Uint()), Data: batches.Bytes()}
		if err := batches.Err(); err != nil {
			return fmt.Errorf("the outbox in Redis is unreadable: %w", err)
		}
		landed, err := w.produceOne(ctx, broker.Batch{Partition: w.changesPartition(), Packed: packed})
		if err != nil {
			return err
		}
		if landed == w.tail {
			w.tail += int64(packed.Count)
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
