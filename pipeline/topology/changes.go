package topology

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"shoal/internal/wire"
	"shoal/pipeline/kafka"
	"shoal/stages/changelog"
	"shoal/stages/fold"
)

// fullChangesBatch leaves room under the broker's limit for data that will not compress.
const fullChangesBatch = kafka.MaxBatchBytes * 3 / 4

// The CloudEvents headers that do not vary.
var (
	specVersion = kafka.Header{Key: "ce_specversion", Value: []byte("1.0")}
	changeType  = kafka.Header{Key: "ce_type", Value: []byte("shoal.segment.changed")}
	removalType = kafka.Header{Key: "ce_type", Value: []byte("shoal.user.removed")}
)

// Outbox is a commit's changes just as they will be published: for each Kafka batch, its count and packed records.
type Outbox []byte

// Batches splits the outbox. The batches point into it.
func (o Outbox) Batches() ([]kafka.Packed, error) {
	var batches []kafka.Packed
	for r := wire.NewReader(o); r.Len() > 0; {
		batches = append(batches, kafka.Packed{Count: int(r.Uint()), Data: r.Bytes()})
		if err := r.Err(); err != nil {
			return nil, fmt.Errorf("the outbox in Redis is unreadable: %w", err)
		}
	}
	return batches, nil
}

// OutboxWriter turns changes into records of the changes topic.
type OutboxWriter struct {
	source    kafka.Header
	packer    kafka.Packer
	outbox    Outbox
	value, id []byte
}

// NewOutboxWriter returns an empty writer for a pipeline's changes.
func NewOutboxWriter(pipeline string) *OutboxWriter {
	return &OutboxWriter{source: kafka.Header{Key: "ce_source", Value: []byte("/shoal/" + pipeline)}}
}

// Reset empties the writer and keeps its memory.
func (w *OutboxWriter) Reset() { w.outbox = w.Finish()[:0] }

// Add writes the changes of the folder's last result, and then its tombstone if it has one.
func (w *OutboxWriter) Add(folder *fold.Folder, result *fold.Result) {
	for i := range result.Changes {
		w.value = folder.AppendChange(w.value[:0], &result.Changes[i])
		w.addRecord(result.Changes[i].Version, result.User, w.value)
	}
	if result.Tombstone != 0 {
		w.addRecord(result.Tombstone, result.User, nil)
	}
}

func (w *OutboxWriter) addRecord(version int64, user, value []byte) {
	if w.packer.Size()+len(user)+len(value) > fullChangesBatch {
		w.Finish()
	}
	w.id = changelog.AppendID(w.id[:0], user, version)
	decimalVersion := w.id[:bytes.IndexByte(w.id, '-')]
	headers := []kafka.Header{
		specVersion, w.source, {Key: "ce_id", Value: w.id}, {Key: VersionHeader, Value: decimalVersion},
		changeType, JSONContent,
	}
	if value == nil {
		headers = append(headers[:len(headers)-2], removalType)
	}
	w.packer.Add(&kafka.Message{Key: user, Value: value, Headers: headers})
}

// Finish returns the outbox, which is valid until Reset.
func (w *OutboxWriter) Finish() Outbox {
	if w.packer.Size() > 0 {
		packed := w.packer.Finish()
		w.outbox = binary.AppendUvarint(w.outbox, uint64(packed.Count))
		w.outbox = wire.AppendBytes(w.outbox, packed.Data)
	}
	return w.outbox
}
