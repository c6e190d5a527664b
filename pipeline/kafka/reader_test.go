package kafka_test

import (
	"bytes"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"shoal/pipeline/kafka"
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
	span := r.span(0)
	if span != (kafka.Span{Start: 0, Stable: 8, End: 10}) {
		t.Fatalf("span %+v with a transaction open at 8", span)
	}

	reader := r.readFrom(0)
	r.wantRead(reader, []int64{8}, "kept1 kept2")
	r.must(peer.EndTransaction(r.ctx, kgo.TryCommit))
	r.wantRead(reader, []int64{11}, "open behind")

	r.wantRead(r.readFrom(10), []int64{11}, "") // only the trailing marker
	oneBatchAtATime := r.reader(map[kafka.Partition]int64{r.at(0): 2}, kafka.ReadOptions{MaxBytes: 1})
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
		r.must(r.ReadRange(r.ctx, r.at(0), r.span(0).Start, 8, func(*kafka.Record) error { held++; return nil }))
		return held == 4
	})
	r.wantRead(r.readFrom(1), []int64{8}, "b1 c2 a4 z1")
	r.wantRead(r.reader(map[kafka.Partition]int64{r.at(0): 2}, kafka.ReadOptions{MaxBytes: 1}), []int64{8}, "c2 a4 z1")
}

func TestReadRangeCutsInsideBatches(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	r.write(0, "a b c")
	r.write(0, "d e f")
	var got string
	r.must(r.ReadRange(r.ctx, r.at(0), 2, 5, func(record *kafka.Record) error { got += string(record.Value); return nil }))
	if got != "cde" {
		t.Errorf("read %q, want cde", got)
	}
	enough := errors.New("enough")
	if err := r.ReadRange(r.ctx, r.at(0), 0, 6, func(*kafka.Record) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("got %v, want the visitor's error", err)
	}
}

func TestEveryCodecIsRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	codecs := []kgo.CompressionCodec{kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(),
		kgo.Lz4Compression(), kgo.ZstdCompression()}
	var want []string
	for i, codec := range codecs {
		want = append(want, strings.Repeat(numbers(i, i+1), 100_000))
		r.must(r.peer(kgo.ProducerBatchCompression(codec)).ProduceSync(r.ctx, kgo.StringRecord(want[i])).FirstErr())
	}
	r.must(r.ReadRange(r.ctx, r.at(0), 0, 5, func(record *kafka.Record) error {
		if string(record.Value) != want[record.Offset] || int64(record.Attrs.CompressionType()) != record.Offset {
			t.Errorf("record %d, codec %d, is wrong", record.Offset, record.Attrs.CompressionType())
		}
		return nil
	}))
}

func TestHighlyCompressedRecordsComeInBoundedFetches(t *testing.T) {
	t.Parallel()
	const records, size, maxBytes = 40, 500_000, 64 << 10
	r := newRig(t, 2)
	peer := r.peer(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for i := range records {
		r.must(peer.ProduceSync(r.ctx, &kgo.Record{Partition: int32(i % 2),
			Value: bytes.Repeat([]byte{byte(i)}, size)}).FirstErr())
	}
	reader := r.reader(map[kafka.Partition]int64{r.at(0): 0, r.at(1): 0}, kafka.ReadOptions{MaxBytes: maxBytes})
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
		if held > 2*(16*maxBytes+size) {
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
	reader := r.reader(map[kafka.Partition]int64{r.at(0): 0, r.at(1): 0}, kafka.ReadOptions{MaxBytes: 1})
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
		want := kafka.OutOfRangeError{Partition: r.at(0), Offset: offset, Span: kafka.Span{Start: 3, Stable: 4, End: 4}}
		if got, ok := errors.AsType[*kafka.OutOfRangeError](err); !ok || *got != want || kafka.Retriable(err) {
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
			resumed := r.reader(map[kafka.Partition]int64{r.at(0): 1},
				kafka.ReadOptions{TopicIDs: map[string][16]byte{r.topic: was}})
			for _, reader := range []*kafka.Reader{running, resumed} {
				err := r.failure(reader)
				if got, ok := errors.AsType[*kafka.TopicChangedError](err); !ok || got.Was != was || got.Now == was {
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
	reader := r.reader(map[kafka.Partition]int64{r.at(0): 0, r.at(1): 0, r.at(2): 0}, kafka.ReadOptions{})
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
		response.Topics = []kmsg.FetchResponseTopic{{TopicID: request.(*kmsg.FetchRequest).Topics[0].TopicID,
			Partitions: []kmsg.FetchResponseTopicPartition{answer}}}
		return response, nil, true
	})
}

func TestBrokersAnswersAreSortedIntoRetriableAndFinal(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	r.write(0, "a")
	for _, retriable := range []*kerr.Error{kerr.NotLeaderForPartition, kerr.KafkaStorageError, kerr.OffsetOutOfRange} {
		r.answerFetch(func(p *kmsg.FetchResponseTopicPartition) { p.ErrorCode = retriable.Code })
		r.must(r.ReadRange(r.ctx, r.at(0), 0, 1, func(*kafka.Record) error { return nil }))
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

func TestStartingBrokerThatKnowsNoTopicsIsWaitedFor(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.NumBrokers(1))
	r.write(0, "a")
	host, port, _ := net.SplitHostPort(r.brokers[0])
	self := []kmsg.MetadataResponseBroker{{Host: host, Port: int32(get(strconv.Atoi(port))(t))}}
	answers := 0
	r.fake.ControlKey(int16(kmsg.Metadata), func(request kmsg.Request) (kmsg.Response, error, bool) {
		r.fake.KeepControl()
		answers++
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		if answers > 2 { // it hears of the brokers before the topics
			response.Brokers = self
		}
		for _, topic := range request.(*kmsg.MetadataRequest).Topics {
			unknown := kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code}
			response.Topics = append(response.Topics, unknown)
		}
		return response, nil, answers <= 6
	})
	r.wantRead(r.readFrom(0), []int64{1}, "a")
}

func TestLogCutWhileNobodyReadIsNoticedByItsEpoch(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	r.write(0, "old old")
	r.fake.ShufflePartitionLeaders() // a new epoch begins at offset 2
	r.write(0, "new1 new2 new3")
	firstEpoch := kafka.ReadOptions{Epochs: map[kafka.Partition]kafka.Epoch{r.at(0): 1}}
	r.wantRead(r.reader(map[kafka.Partition]int64{r.at(0): 2}, firstEpoch), []int64{5}, "new1 new2 new3")
	err := r.failure(r.reader(map[kafka.Partition]int64{r.at(0): 4}, firstEpoch))
	if got, ok := errors.AsType[*kafka.OutOfRangeError](err); !ok || !got.Diverged || got.Span.End != 2 {
		t.Errorf("got %v, want a log cut at 2", err)
	}
}

func TestPacedReaderGathersASteadyStream(t *testing.T) {
	t.Parallel()
	const pace = 200 * time.Millisecond
	r := newFakeRig(t, 1)
	fetches := r.countRequests(kmsg.Fetch)
	began := time.Now()
	due := func(answered time.Time) time.Time { return answered.Add(pace) }
	reader := r.reader(map[kafka.Partition]int64{r.at(0): 0}, kafka.ReadOptions{Due: due})
	for i := range 5 {
		r.write(0, "a")
		r.wantRead(reader, []int64{int64(i + 1)}, "a")
	}
	allowed := int64(time.Since(began)/pace) + 2
	if fetches.Load() > allowed {
		t.Errorf("%d fetches, want at most %d", fetches.Load(), allowed)
	}
}
