package kafka_test

import (
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Each test here shows why a part of kafka-go is not used. When one fails, that part may have been fixed.

func (r *rig) kafkaGo() *kafkago.Client {
	transport := &kafkago.Transport{MetadataTTL: 1000 * time.Hour}
	r.Cleanup(transport.CloseIdleConnections)
	return &kafkago.Client{Addr: kafkago.TCP(r.brokers...), Transport: transport, Timeout: 10 * time.Second}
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
	write := func() error {
		return get(client.Produce(r.ctx, &kafkago.ProduceRequest{
			Topic: r.topic, RequiredAcks: kafkago.RequireAll, Records: kafkago.NewRecordReader(kafkago.Record{}),
		}))(t).Error
	}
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
