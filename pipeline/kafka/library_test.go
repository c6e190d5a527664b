package kafka_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// Each test here shows why the adapter does something itself. When one fails, the library may have been fixed.

func (r *rig) kafkaGo() *kafkago.Client {
	transport := &kafkago.Transport{MetadataTTL: 1000 * time.Hour}
	r.Cleanup(transport.CloseIdleConnections)
	return &kafkago.Client{Addr: kafkago.TCP(r.brokers...), Transport: transport, Timeout: 10 * time.Second}
}

func (r *rig) kafkaGoWrite(client *kafkago.Client, index int, records ...kafkago.Record) *kafkago.ProduceResponse {
	return get(client.Produce(r.ctx, &kafkago.ProduceRequest{
		Topic: r.topic, Partition: index, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(records...),
	}))(r)
}

func TestKafkaGoDeliversAbortedRecords(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	peer := r.peer(kgo.TransactionalID(r.topic))
	r.must(peer.BeginTransaction())
	r.must(peer.ProduceSync(r.ctx, kgo.StringRecord("aborted")).FirstErr())
	r.must(peer.EndTransaction(r.ctx, kgo.TryAbort))
	request := &kafkago.FetchRequest{Topic: r.topic, MaxBytes: 1 << 20, IsolationLevel: kafkago.ReadCommitted}
	record := get(get(r.kafkaGo().Fetch(r.ctx, request))(t).Records.ReadRecord())(t)
	value := get(kafkago.ReadAll(record.Value))(t)
	if string(value) != "aborted" {
		t.Errorf("read %q", value)
	}
}

func TestKafkaGoKeepsWritingToAFormerLeader(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	client := r.kafkaGo()
	write := func() error { return r.kafkaGoWrite(client, 0, kafkago.Record{}).Error }
	r.must(write())
	r.must(r.fake.MoveTopicPartition(r.topic, 0, (r.fake.LeaderFor(r.topic, 0)+1)%3))
	for range 3 {
		if write() == nil {
			t.Fatal("it found the new leader")
		}
	}
}

func TestKafkaGoGroupCreatesAMissingTopic(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.AllowAutoTopicCreation())
	typo := strings.ToUpper(r.topic)
	config := kafkago.ConsumerGroupConfig{ID: "group", Brokers: r.brokers, Topics: []string{typo}}
	group := get(kafkago.NewConsumerGroup(config))(t)
	defer group.Close()
	r.eventually("the topic", func() bool { return r.fake.TopicInfo(typo) != nil })
}

func TestKafkaGoCannotReachACoordinatorThatHasJustJoined(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.NumBrokers(1))
	client := r.kafkaGo()
	request := &kafkago.DescribeGroupsRequest{GroupIDs: []string{"group"}}
	get(client.DescribeGroups(r.ctx, request))(t)
	node, _, err := r.fake.AddNode(-1, 0)
	r.must(err)
	for r.fake.CoordinatorFor("group") != node {
		r.fake.RehashCoordinators()
	}
	if _, err := client.DescribeGroups(r.ctx, request); !errors.Is(err, kafkago.BrokerNotAvailable) {
		t.Errorf("got %v", err)
	}
	get(r.Members(r.ctx, "group"))(t)
}

func TestKafkaGoAsksForEachPartitionsOffsetApart(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 8, kfake.NumBrokers(1))
	requests := r.countRequests(kmsg.ListOffsets)
	var ends []kafkago.OffsetRequest
	for index := range 8 {
		ends = append(ends, kafkago.LastOffsetOf(index))
	}
	request := &kafkago.ListOffsetsRequest{Topics: map[string][]kafkago.OffsetRequest{r.topic: ends}}
	get(r.kafkaGo().ListOffsets(r.ctx, request))(t)
	if requests.Load() != 8 {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestKafkaGoWriterDoesNotSplitARefusedBatch(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	r.recreate(map[string]string{"max.message.bytes": "256000"})
	writer := &kafkago.Writer{
		Addr: kafkago.TCP(r.brokers...), Transport: r.kafkaGo().Transport, Topic: r.topic,
		RequiredAcks: kafkago.RequireAll, BatchSize: 2, BatchTimeout: time.Hour,
	}
	defer writer.Close()
	fitsAlone := kafkago.Message{Value: make([]byte, 200_000)}
	failed, _ := errors.AsType[kafkago.WriteErrors](writer.WriteMessages(r.ctx, fitsAlone, fitsAlone))
	if failed.Count() != 2 || !errors.Is(failed[0], kafkago.MessageSizeTooLarge) {
		t.Errorf("got %v", failed)
	}
}

func TestKafkaGoWritesOnThroughAThrottle(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	client := r.kafkaGo()
	r.throttleNextWrite(time.Hour)
	throttle := r.kafkaGoWrite(client, 0, kafkago.Record{}).Throttle
	r.must(r.kafkaGoWrite(client, 0, kafkago.Record{}).Error)
	if throttle != time.Hour || r.span(0).End != 1 {
		t.Errorf("after a throttle of %v, the log is %+v", throttle, r.span(0))
	}
}

func TestKafkaGoBalancersMovePartitionsBetweenMembersThatStay(t *testing.T) {
	t.Parallel()
	var partitions []kafkago.Partition
	for index := range 12 {
		partitions = append(partitions, kafkago.Partition{Topic: "shards", ID: index})
	}
	topics := []string{"shards"}
	members := []kafkago.GroupMember{{ID: "a", Topics: topics}, {ID: "b", Topics: topics}, {ID: "c", Topics: topics}}
	for _, balancer := range []kafkago.GroupBalancer{kafkago.RangeGroupBalancer{}, kafkago.RoundRobinGroupBalancer{}} {
		before := balancer.AssignGroups(members[:2], partitions)["a"]["shards"]
		after := balancer.AssignGroups(members, partitions)["b"]["shards"]
		if !slices.ContainsFunc(after, func(index int) bool { return slices.Contains(before, index) }) {
			t.Errorf("%s gave b %v, and none of a's %v", balancer.ProtocolName(), after, before)
		}
	}
}

func (r *rig) franzReader(options ...kgo.Opt) *kgo.Client {
	from := map[string]map[int32]kgo.Offset{r.topic: {0: kgo.NewOffset().At(0)}}
	return r.peer(append(options, kgo.ConsumePartitions(from), kgo.ConsumeResetOffset(kgo.NoResetOffset()))...)
}

func TestFranzGoReadsOnIntoARecreatedTopicThatItFetchesByName(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1, kfake.NumBrokers(1), kfake.MaxVersions(kversion.V2_8_0()))
	r.write(0, "old")
	reader := r.franzReader()
	r.eventually("a fetch", func() bool { return reader.BufferedFetchRecords() == 1 }) // it now waits for a poll
	r.recreate(nil)
	r.write(0, "skipped new")
	for _, want := range []string{"old", "new"} {
		polled := reader.PollFetches(r.ctx)
		r.must(polled.Err())
		if got := string(polled.Records()[0].Value); got != want {
			t.Errorf("read %q, want %q", got, want)
		}
	}
}

func TestFranzGoInflatesAFetchWithoutLimit(t *testing.T) {
	t.Parallel()
	const records, size = 20, 500_000
	r := newFakeRig(t, 1)
	peer := r.peer(kgo.ProducerBatchCompression(kgo.ZstdCompression()))
	for range records {
		r.must(peer.ProduceSync(r.ctx, kgo.SliceRecord(bytes.Repeat([]byte{'x'}, size))).FirstErr())
	}
	reader := r.franzReader(kgo.FetchMaxBytes(64<<10), kgo.MaxDecompressBatchBytes(2*size))
	if held := reader.PollFetches(r.ctx).NumRecords(); held != records {
		t.Errorf("one fetch holds %d records", held)
	}
}

// So a reader that only paced its polls would get records that were fetched a whole pace ago.
func TestFranzGoFetchesAheadOfAPoll(t *testing.T) {
	t.Parallel()
	r := newFakeRig(t, 1)
	reader := r.franzReader()
	r.write(0, "first")
	r.must(reader.PollFetches(r.ctx).Err())
	r.write(0, "early")
	r.eventually("a fetch", func() bool { return reader.BufferedFetchRecords() == 1 })
	r.write(0, "late")
	if held := reader.PollFetches(r.ctx).NumRecords(); held != 1 {
		t.Errorf("the poll gave %d records", held)
	}
}
