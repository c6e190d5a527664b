package broker_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"shoal/pipeline/broker"
)

func TestOnlyCommittedRecordsAreReadAndLagReachesZero(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	peer := r.peer(kgo.TransactionalID(r.topic))
	begin := func(value string) {
		r.must(peer.BeginTransaction())
		r.must(peer.ProduceSync(r.ctx, kgo.StringRecord(value)).FirstErr())
	}
	for _, value := range []string{"kept1", "aborted1", "kept2", "aborted2"} {
		begin(value)
		r.must(peer.EndTransaction(r.ctx, kgo.TransactionEndTry(strings.HasPrefix(value, "kept"))))
	}
	begin("open")
	r.write(0, "behind")
	if span := r.span(0); span != (broker.Span{Start: 0, Stable: 8, End: 10}) {
		t.Fatalf("span %+v with a transaction open at 8", span)
	}

	reader := r.readFrom(0)
	r.wantRead(reader, []int64{8}, "kept1 kept2")
	r.must(peer.EndTransaction(r.ctx, kgo.TryCommit))
	r.wantRead(reader, []int64{11}, "open behind")

	r.wantRead(r.readFrom(10), []int64{11}, "") // only the trailing marker
	oneBatchAtATime := r.reader(map[broker.Partition]int64{r.at(0): 2}, broker.ReadOptions{MaxBytes: 1})
	r.wantRead(oneBatchAtATime, []int64{11}, "kept2 open behind")
}

func TestCompactedTopicIsReadAcrossItsGaps(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.recreate(map[string]string{"cleanup.policy": "compact", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"})
	for _, batch := range []string{"a1 b1 c1", "a2", "a3", "c2 a4", "z1"} {
		r.write(0, batch)
		time.Sleep(5 * time.Millisecond) // so that Kafka starts a new segment
	}
	if r.fake != nil {
		r.fake.Compact()
	}
	r.eventually("compaction", func() bool {
		held := 0
		r.must(r.ReadRange(r.ctx, r.at(0), r.span(0).Start, 8, func(*kgo.Record) error { held++; return nil }))
		return held == 4
	})
	r.wantRead(r.readFrom(1), []int64{8}, "b1 c2 a4 z1")
	r.wantRead(r.reader(map[broker.Partition]int64{r.at(0): 2}, broker.ReadOptions{MaxBytes: 1}), []int64{8}, "c2 a4 z1")
}

func TestReadRangeCutsInsideBatches(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.write(0, "a b c")
	r.write(0, "d e f")
	var got string
	r.must(r.ReadRange(r.ctx, r.at(0), 2, 5, func(record *kgo.Record) error { got += string(record.Value); return nil }))
	if got != "cde" {
		t.Errorf("read %q, want cde", got)
	}
	enough := errors.New("enough")
	if err := r.ReadRange(r.ctx, r.at(0), 0, 6, func(*kgo.Record) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v, want the visitor's error", err)
	}
}

func TestEveryCodecIsRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}
	var want []string
	for i, codec := range codecs {
		want = append(want, strings.Repeat(numbers(i, i+1), 100_000))
		r.must(r.peer(kgo.ProducerBatchCompression(codec)).ProduceSync(r.ctx, kgo.StringRecord(want[i])).FirstErr())
	}
	r.must(r.ReadRange(r.ctx, r.at(0), 0, 5, func(record *kgo.Record) error {
		if string(record.Value) != want[record.Offset] || int64(record.Attrs.CompressionType()) != record.Offset {
			t.Errorf("record %d, codec %d, is wrong", record.Offset, record.Attrs.CompressionType())
		}
		return nil
	}))
}

func TestHighlyCompressedRecordsComeInBoundedFetches(t *testing.T) {
	t.Parallel()
	const records, size, maxBytes = 40, 500_000, 256 << 10
	r := newRig(t, 2)
	peer := r.peer(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for i := range records {
		r.must(peer.ProduceSync(r.ctx, &kgo.Record{Partition: int32(i % 2), Value: bytes.Repeat([]byte{byte(i)}, size)}).FirstErr())
	}
	reader := r.reader(map[broker.Partition]int64{r.at(0): 0, r.at(1): 0}, broker.ReadOptions{MaxBytes: maxBytes})
	for seen := 0; seen < records; {
		fetch := <-reader.Fetches()
		r.must(fetch.Err)
		held := 0
		for _, part := range fetch.Parts {
			for _, record := range part.Records {
				if bytes.Count(record.Value, []byte{byte(2*int(record.Offset) + part.Index)}) != size {
					t.Fatalf("%v offset %d is damaged", part.Partition, record.Offset)
				}
				seen, held = seen+1, held+size
			}
		}
		if held > 4*maxBytes+size {
			t.Fatalf("one fetch holds %d bytes", held)
		}
		fetch.Release()
	}
}

func TestBacklogInOnePartitionDoesNotStarveAnother(t *testing.T) {
	t.Parallel()
	r := newRig(t, 2)
	for range 20 {
		r.write(0, numbers(0, 100))
	}
	r.write(1, "waiting")
	reader := r.reader(map[broker.Partition]int64{r.at(0): 0, r.at(1): 0}, broker.ReadOptions{MaxBytes: 1})
	for fetch := range reader.Fetches() {
		r.must(fetch.Err)
		for _, part := range fetch.Parts {
			if part.Index == 1 && len(part.Records) > 0 {
				return
			}
			if part.Next == 2000 {
				t.Fatal("the whole backlog came first")
			}
		}
	}
	t.Fatal("the reader ended")
}

func TestPositionOutsideTheLogStopsTheReader(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	for _, value := range []string{"a", "b", "c", "d"} {
		r.write(0, value)
	}
	r.deleteBefore(3)
	for _, offset := range []int64{1, 9} {
		err := r.failure(r.readFrom(offset))
		want := broker.OutOfRangeError{Partition: r.at(0), Offset: offset, Span: broker.Span{Start: 3, Stable: 4, End: 4}}
		if got, ok := errors.AsType[*broker.OutOfRangeError](err); !ok || *got != want || broker.Passing(err) {
			t.Errorf("from %d: got %v, want %v", offset, err, &want)
		}
	}
}

func TestRecreatedTopicIsNoticedBeforeItsRecords(t *testing.T) {
	t.Parallel()
	rigs := map[string]func(testing.TB) *rig{
		"fetch by id":   func(t testing.TB) *rig { return newRig(t, 1) },
		"fetch by name": func(t testing.TB) *rig { return newFakeRig(t, 1, kfake.MaxVersions(kversion.V2_8_0())) },
	}
	for name, newRig := range rigs {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			was := get(r.Topics(r.ctx, r.topic))(t)[r.topic].ID
			r.write(0, "old")
			running := r.readFrom(0)
			r.wantRead(running, []int64{1}, "old")
			r.write(0, "old")
			time.Sleep(300 * time.Millisecond) // it now waits to deliver, and so misses the moment when there is no topic
			r.recreate(nil)
			r.write(0, "new1 new2 new3")
			resumed := r.reader(map[broker.Partition]int64{r.at(0): 1}, broker.ReadOptions{TopicIDs: map[string][16]byte{r.topic: was}})
			for _, reader := range []*broker.Reader{running, resumed} {
				err := r.failure(reader)
				if got, ok := errors.AsType[*broker.TopicChangedError](err); !ok || got.Was != was || got.Now == was {
					t.Errorf("got %v, want a changed topic", err)
				}
			}
		})
	}
}

func TestBrokersWithoutTopicIDsAreRead(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.MaxVersions(kversion.V2_4_0()))
	r.write(0, "a b")
	r.wantRead(r.readFrom(0), []int64{2}, "a b")
}

func TestReadingSurvivesMovedLeadersAndLossOfTheSeedBroker(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 3)
	reader := r.reader(map[broker.Partition]int64{r.at(0): 0, r.at(1): 0, r.at(2): 0}, broker.ReadOptions{})
	for round := range 6 {
		if round == 3 {
			r.must(r.fake.RemoveNode(0))
		}
		r.fake.ShufflePartitionLeaders()
		values := numbers(10*round, 10*round+10)
		for index := range 3 {
			r.write(index, values)
		}
		r.wantRead(reader, slices.Repeat([]int64{int64(10*round + 10)}, 3), values, values, values)
	}
}

// answerFetch makes the next fetch return what edit puts in an empty answer.
func (r *rig) answerFetch(edit func(*kmsg.FetchResponseTopicPartition)) {
	r.fake.ControlKey(int16(kmsg.Fetch), func(request kmsg.Request) (kmsg.Response, error, bool) {
		answer := kmsg.NewFetchResponseTopicPartition()
		edit(&answer)
		response := request.ResponseKind().(*kmsg.FetchResponse)
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: request.(*kmsg.FetchRequest).Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
		return response, nil, true
	})
}

func TestBrokersAnswersAreSortedIntoPassingAndFinal(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	r.write(0, "a")
	for _, passing := range []*kerr.Error{kerr.NotLeaderForPartition, kerr.KafkaStorageError, kerr.OffsetOutOfRange} {
		r.answerFetch(func(p *kmsg.FetchResponseTopicPartition) { p.ErrorCode = passing.Code })
		r.must(r.ReadRange(r.ctx, r.at(0), 0, 1, func(*kgo.Record) error { return nil }))
	}

	r = newFakeRig(t, 1)
	r.answerFetch(func(p *kmsg.FetchResponseTopicPartition) { p.ErrorCode = kerr.TopicAuthorizationFailed.Code })
	if err := r.failure(r.readFrom(0)); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("got %v, want the refusal", err)
	}
	r.answerFetch(func(p *kmsg.FetchResponseTopicPartition) {
		p.RecordBatches = (&kmsg.RecordBatch{Length: 49, Magic: 2, CRC: 1}).AppendTo(nil)
	})
	if err := r.failure(r.readFrom(0)); !strings.Contains(err.Error(), "crc") {
		t.Errorf("got %v, want a checksum error", err)
	}
}
