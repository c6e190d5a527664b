package broker

import (
	"cmp"
	"encoding/binary"
	"hash/crc32"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/twmb/franz-go/pkg/kbin"
)

// The layouts are those of "Protocol" and "Message Format" in Apache Kafka's documentation.
// Encoding them here copies each message once, straight into the request.

// lastProduceVersion ends the run of versions, from 3, that share one request layout.
const lastProduceVersion = 8

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Size is an upper bound on the bytes that m takes in a batch.
func (m *Message) Size() int {
	const lengthAndOffset = 2 * binary.MaxVarintLen32
	return lengthAndOffset + m.bodySize()
}

// bodySize counts all of a record but its length and offset.
func (m *Message) bodySize() int {
	const attributesAndTime = 2
	size := attributesAndTime + prefixed(len(m.Key)) + prefixed(len(m.Value)) + kbin.VarintLen(int32(len(m.Headers)))
	for _, h := range m.Headers {
		size += prefixed(len(h.Key)) + prefixed(len(h.Value))
	}
	return size
}

func prefixed(length int) int { return kbin.VarintLen(int32(length)) + length }

// appendProduceRequest needs the batches sorted by topic. It leaves the version to setVersion.
func appendProduceRequest(out []byte, batches []*Batch, now int64) []byte {
	out, size := reserve(out)
	out = kbin.AppendInt16(out, int16(protocol.Produce))
	out = kbin.AppendInt16(out, 0)
	out = kbin.AppendInt32(out, correlationID)
	out = kbin.AppendString(out, clientID)
	out = kbin.AppendNullableString(out, nil) // no transaction
	out = kbin.AppendInt16(out, -1)           // acks=all
	out = kbin.AppendInt32(out, brokerWait)
	out, topics := reserve(out)
	var partitions int
	for i, b := range batches {
		if i == 0 || b.Topic != batches[i-1].Topic {
			increment(out[topics:])
			out, partitions = reserve(kbin.AppendString(out, b.Topic))
		}
		increment(out[partitions:])
		var length int
		out, length = reserve(kbin.AppendInt32(out, int32(b.Index)))
		out = appendRecordBatch(out, b, now)
		setLength(out[length:])
	}
	setLength(out[size:])
	return out
}

func setVersion(request []byte, version int16) {
	binary.BigEndian.PutUint16(request[6:], uint16(version))
}

func appendRecordBatch(out []byte, b *Batch, now int64) []byte {
	s, codec := cmp.Or(b.stamp, unstamped), compress.None
	if b.Packed.Count > 0 {
		codec = compress.Snappy
	}
	out = kbin.AppendInt64(out, 0) // base offset
	out, length := reserve(out)
	out = kbin.AppendInt32(out, -1) // leader epoch
	out = append(out, 2)            // format
	out, checksum := reserve(out)
	out = kbin.AppendInt16(out, int16(codec))
	out = kbin.AppendInt32(out, int32(b.count()-1))
	out = kbin.AppendInt64(out, now) // first timestamp
	out = kbin.AppendInt64(out, now) // greatest timestamp
	out = kbin.AppendInt64(out, s.producer)
	out = kbin.AppendInt16(out, s.epoch)
	out = kbin.AppendInt32(out, s.sequence)
	out = kbin.AppendInt32(out, int32(b.count()))
	for i := range b.Messages {
		out = b.Messages[i].appendRecord(out, i)
	}
	out = append(out, b.Packed.Data...)
	setLength(out[length:])
	binary.BigEndian.PutUint32(out[checksum:], crc32.Checksum(out[checksum+4:], castagnoli))
	return out
}

func (m *Message) appendRecord(out []byte, i int) []byte {
	out = kbin.AppendVarint(out, int32(kbin.VarintLen(int32(i))+m.bodySize()))
	out = append(out, 0, 0) // attributes, time since the first record
	out = kbin.AppendVarint(out, int32(i))
	out = kbin.AppendVarintBytes(out, m.Key)
	out = kbin.AppendVarintBytes(out, m.Value)
	out = kbin.AppendVarint(out, int32(len(m.Headers)))
	for _, h := range m.Headers {
		out = kbin.AppendVarintString(out, h.Key)
		out = kbin.AppendVarintBytes(out, h.Value)
	}
	return out
}

// reserve appends a 32-bit zero to be filled in later, and returns its position.
func reserve(out []byte) ([]byte, int) { return append(out, 0, 0, 0, 0), len(out) }

// setLength fills a reserved field with the number of bytes after it.
func setLength(field []byte) { binary.BigEndian.PutUint32(field, uint32(len(field)-4)) }

func increment(field []byte) { binary.BigEndian.PutUint32(field, binary.BigEndian.Uint32(field)+1) }
