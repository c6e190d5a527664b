package broker

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"unsafe"

	"github.com/segmentio/kafka-go/compress"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Fetch is one broker's answer, or a Reader's last word.
type Fetch struct {
	Parts []Part
	// Err is final, and comes with no Parts: *OutOfRangeError, *TopicChangedError,
	// *MissingTopicError, a refusal such as a missing permission, or a damaged log.
	Err error

	arena *arena
}

// Part is a run of committed records from one partition.
type Part struct {
	Partition
	Records []*kgo.Record
	Next    int64 // where to read on; it passes markers and aborted records, so it may move with no Records
	Stable  int64 // the partition's last stable offset
}

// Release lets a later fetch reuse the memory behind the records, which must not be touched again.
func (f *Fetch) Release() {
	if f.arena != nil {
		f.arena.home.Put(f.arena)
	}
	f.Parts, f.arena = nil, nil
}

// arena holds all that one response decodes into. It is kgo's record pool and decompressor,
// and is reclaimed whole, which spares recycling each record.
type arena struct {
	home     *sync.Pool
	frame    []byte
	inflated bytes.Buffer
	records  []kgo.Record
	budget   int  // once this much is inflated, further batches wait for the next fetch
	full     bool // a batch was left for that reason
}

func newArena(home *sync.Pool, budget int) *arena {
	a, _ := home.Get().(*arena)
	if a == nil {
		a = &arena{home: home}
	}
	a.inflated.Reset()
	a.records, a.budget, a.full = a.records[:0], budget, false
	return a
}

func (a *arena) used() int {
	return a.inflated.Len() + len(a.records)*int(unsafe.Sizeof(kgo.Record{}))
}

func (a *arena) GetRecords(n int) []kgo.Record {
	start := len(a.records)
	if start+n > cap(a.records) {
		a.records = make([]kgo.Record, start, 2*start+n) // earlier records keep the old array alive
	}
	a.records = a.records[:start+n]
	return a.records[start : start+n : start+n]
}

func (*arena) PutRecords([]kgo.Record) {}

var errArenaFull = errors.New("no room for another batch")

func (a *arena) Decompress(compressed []byte, code kgo.CompressionCodecType) ([]byte, error) {
	if a.used() > a.budget {
		a.full = true
		return nil, errArenaFull
	}
	codec := compress.Compression(code).Codec()
	if codec == nil {
		return nil, fmt.Errorf("unknown compression %d", code)
	}
	reader := codec.NewReader(bytes.NewReader(compressed))
	defer reader.Close()
	start := a.inflated.Len()
	size, err := a.inflated.ReadFrom(io.LimitReader(reader, maxFrame+1))
	if size > maxFrame {
		return nil, fmt.Errorf("a batch inflates to more than %d bytes", maxFrame)
	}
	return a.inflated.Bytes()[start:], err
}

// decode returns the committed records from offset on.
func (a *arena) decode(p Partition, offset int64, answer *kmsg.FetchResponseTopicPartition) (Part, error) {
	batches := 0
	decoded, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
		Topic: p.Topic, Partition: int32(p.Index), Offset: offset, IsolationLevel: kgo.ReadCommitted(), Pools: []kgo.Pool{a},
	}, answer, a, func(kgo.FetchBatchMetrics) { batches++ })
	err := decoded.Err
	switch {
	case a.full && errors.Is(err, errArenaFull):
		err = nil
	case err == nil && batches > 0 && next == offset:
		err = errors.New("a batch holds fewer records than it declares")
	}
	if err != nil {
		return Part{}, fmt.Errorf("%v cannot be read from offset %d: %s", p, offset, err.Error())
	}
	return Part{p, decoded.Records, next, answer.LastStableOffset}, nil
}
