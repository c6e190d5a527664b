package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/klauspost/compress/snappy/xerial"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Header is a record header.
type Header = kgo.RecordHeader

// Message is a record to write. A nil Value is a tombstone. Its Kafka timestamp is the time of writing.
type Message struct {
	Key, Value []byte
	Headers    []Header
}

// Size is an upper bound on the bytes that m takes in a batch.
func (m *Message) Size() int {
	size := 2 + 5*binary.MaxVarintLen32 + len(m.Key) + len(m.Value)
	for _, h := range m.Headers {
		size += 2*binary.MaxVarintLen32 + len(h.Key) + len(h.Value)
	}
	return size
}

// Packed is messages as Kafka stores them in one batch, compressed with Snappy in the framing of Java's client.
// Outboxes are kept in this form, so that they are encoded once.
type Packed struct {
	Count int
	Data  []byte
}

// Messages decodes what was packed.
func (p Packed) Messages() ([]Message, error) {
	records, err := xerial.Decode(p.Data)
	var messages []Message
	for err == nil && len(messages) < p.Count {
		var record kmsg.Record
		err = record.ReadFrom(records)
		records = records[min(len(records), kbin.VarintLen(record.Length)+int(uint32(record.Length))):]
		message := Message{Key: record.Key, Value: record.Value}
		for _, h := range record.Headers {
			message.Headers = append(message.Headers, Header(h))
		}
		messages = append(messages, message)
	}
	return messages, err
}

// Packer makes a Packed. The zero Packer is empty.
type Packer struct {
	records, scratch []byte
	headers          []kmsg.Header
	count            int
}

// Add copies in a message.
func (p *Packer) Add(m *Message) {
	p.headers = p.headers[:0]
	for _, h := range m.Headers {
		p.headers = append(p.headers, kmsg.Header(h))
	}
	record := kmsg.Record{OffsetDelta: int32(p.count), Key: m.Key, Value: m.Value, Headers: p.headers}
	p.scratch = record.AppendTo(p.scratch[:0])
	p.records = kbin.AppendVarintBytes(p.records, p.scratch[1:]) // the true length replaces the record's zero
	p.count++
}

// Size is the number of bytes so far, before compression.
func (p *Packer) Size() int { return len(p.records) }

// Finish empties the Packer. What it returns is valid until the next Add.
func (p *Packer) Finish() Packed {
	p.scratch = xerial.Encode(p.scratch[:0], p.records)
	packed := Packed{p.count, p.scratch}
	p.records, p.count = p.records[:0], 0
	return packed
}

// encode returns as many of a batch's unwritten messages as fit in limit bytes, and at least one, as a record set.
func (c *Client) encode(b *Batch, limit int) (set []byte, count int, err error) {
	codec := kafkago.Compression(0)
	if b.Packed.Count > 0 {
		codec = c.compression
		if codec == kafkago.Snappy && b.Messages == nil && len(b.Packed.Data) <= limit {
			return frame(b, slices.Concat(make([]byte, headerSize), b.Packed.Data), b.Packed.Count, codec), b.Packed.Count, nil
		}
	}
	if b.Messages == nil {
		if b.Messages, err = b.Packed.Messages(); err != nil {
			return nil, 0, fmt.Errorf("a stored batch for %v is unreadable: %w", b.Partition, err)
		}
	}
	rest, size := b.Messages[b.written:], 0
	for count < len(rest) && (count == 0 || size+rest[count].Size() <= limit) {
		size += rest[count].Size()
		count++
	}
	packer := Packer{records: make([]byte, headerSize, headerSize+size)}
	for i := range count {
		packer.Add(&rest[i])
	}
	if codec != 0 {
		compressed := bytes.NewBuffer(make([]byte, headerSize))
		writer := codec.Codec().NewWriter(compressed)
		_, err = writer.Write(packer.records[headerSize:])
		err = errors.Join(err, writer.Close())
		packer.records = compressed.Bytes()
	}
	return frame(b, packer.records, count, codec), count, err
}

// A record set starts with its length and its batch's header.
const lengthEnd, checksumAt, headerSize = 4 + 12, 4 + 17, 4 + 61

// frame fills in the first headerSize bytes of a set, whose records follow them.
func frame(b *Batch, set []byte, count int, codec kafkago.Compression) []byte {
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		Length: int32(len(set) - lengthEnd), PartitionLeaderEpoch: -1, Magic: 2,
		Attributes: int16(codec), FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: -1, ProducerEpoch: -1, FirstSequence: -1,
		LastOffsetDelta: int32(count - 1), NumRecords: int32(count),
	}
	if b.Stamp != nil {
		batch.ProducerID, batch.ProducerEpoch = b.Stamp.Producer, b.Stamp.Epoch
		batch.FirstSequence = int32((b.Stamp.Sequence + int64(b.written)) % (1 << 31))
	}
	batch.AppendTo(set[:4])
	binary.BigEndian.PutUint32(set, uint32(len(set)-4))
	binary.BigEndian.PutUint32(set[checksumAt:], crc32.Checksum(set[checksumAt+4:], crc32.MakeTable(crc32.Castagnoli)))
	return set
}
