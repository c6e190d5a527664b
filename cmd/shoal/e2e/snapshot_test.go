package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/internal/connect"
)

// snapshot is all that Redis and Kafka hold of one pipeline.
type snapshot struct {
	Hashes     map[string][][2][]byte
	SortedSets map[string][]redis.Z
	Strings    map[string][]byte `json:",omitempty"`
	Topics     []storedTopic
}

type storedTopic struct {
	Name       string
	ID         [16]byte
	Partitions int32
	Configs    map[string]string
	Records    []storedRecord
}

type storedRecord struct {
	Topic      string
	Partition  int32
	Timestamp  time.Time `json:",omitzero"`
	Key, Value []byte
	Headers    []kgo.RecordHeader
}

// servers reaches the rig's Kafka and Redis without any of the pipeline's code.
type servers struct {
	rig   *rig
	kafka *kgo.Client
	redis redis.UniversalClient
}

func (r *rig) connect() *servers {
	client, err := connect.Redis{URL: r.env.Redis, Cluster: r.env.RedisCluster, Sentinel: r.env.RedisSentinel}.Open(r.ctx)
	r.ok(err)
	r.Cleanup(func() { _ = client.Close() })
	return &servers{rig: r, kafka: r.kafkaClient(), redis: client}
}

func (r *rig) kafkaClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(r.env.Brokers...),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(20*time.Millisecond),
	)...)
	r.ok(err)
	r.Cleanup(client.Close)
	return client
}

func (s *servers) create(topic storedTopic) (id [16]byte) {
	wanted := kmsg.CreateTopicsRequestTopic{Topic: topic.Name, NumPartitions: topic.Partitions, ReplicationFactor: -1}
	for name, value := range topic.Configs {
		wanted.Configs = append(wanted.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	request := kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{wanted}, TimeoutMillis: 30_000}
	response, err := request.RequestWith(s.rig.ctx, s.kafka)
	s.rig.ok(err)
	s.rig.ok(kerr.ErrorForCode(response.Topics[0].ErrorCode))
	s.rig.eventually("the brokers know of topic "+topic.Name, func() bool {
		request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic.Name}}}
		described, err := request.RequestWith(s.rig.ctx, s.kafka)
		return err == nil && len(described.Topics[0].Partitions) == int(topic.Partitions)
	})
	return response.Topics[0].TopicID
}

func (s *servers) describe(topic string) kmsg.MetadataResponseTopic {
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	response, err := request.RequestWith(s.rig.ctx, s.kafka)
	s.rig.ok(err)
	s.rig.ok(kerr.ErrorForCode(response.Topics[0].ErrorCode))
	return response.Topics[0]
}

// knowsSetting reports whether the brokers have a setting for topics, given one that exists.
func (s *servers) knowsSetting(topic, name string) bool {
	asked := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}
	request := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{asked}}
	response, err := request.RequestWith(s.rig.ctx, s.kafka)
	s.rig.ok(err)
	s.rig.ok(kerr.ErrorForCode(response.Resources[0].ErrorCode))
	return slices.ContainsFunc(response.Resources[0].Configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
		return c.Name == name
	})
}

func (s *servers) produce(records []storedRecord) {
	sent := make([]*kgo.Record, len(records))
	for i, r := range records {
		sent[i] = &kgo.Record{
			Topic: r.Topic, Partition: r.Partition, Timestamp: r.Timestamp, Key: r.Key, Value: r.Value, Headers: r.Headers,
		}
	}
	s.rig.ok(s.kafka.ProduceSync(s.rig.ctx, sent...).FirstErr())
}

// count is the number of records in a topic that has no gaps.
func (s *servers) count(topic string) (records int) {
	asked := kmsg.ListOffsetsRequestTopic{Topic: topic}
	for _, partition := range s.describe(topic).Partitions {
		end := kmsg.ListOffsetsRequestTopicPartition{Partition: partition.Partition, CurrentLeaderEpoch: -1, Timestamp: -1}
		asked.Partitions = append(asked.Partitions, end)
	}
	request := kmsg.ListOffsetsRequest{ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{asked}}
	response, err := request.RequestWith(s.rig.ctx, s.kafka)
	s.rig.ok(err)
	for _, partition := range response.Topics[0].Partitions {
		s.rig.ok(kerr.ErrorForCode(partition.ErrorCode))
		records += int(partition.Offset)
	}
	return records
}

// read returns a topic's records, each partition in order.
func (s *servers) read(topic string) (records []storedRecord) {
	client := s.rig.kafkaClient(kgo.ConsumeTopics(topic))
	defer client.Close()
	for wanted := s.count(topic); len(records) < wanted; {
		for r := range client.PollFetches(s.rig.ctx).RecordsAll() {
			records = append(records, storedRecord{r.Topic, r.Partition, r.Timestamp, r.Key, r.Value, r.Headers})
		}
		s.rig.ok(s.rig.ctx.Err())
	}
	return records
}

// keys copies what a single Redis server holds of the pipeline.
func (s *servers) keys() snapshot {
	ctx := s.rig.ctx
	held := snapshot{Hashes: map[string][][2][]byte{}, SortedSets: map[string][]redis.Z{}, Strings: map[string][]byte{}}
	for _, key := range s.redis.Keys(ctx, "shoal:*:{"+s.rig.name+":*").Val() {
		switch kind := s.redis.Type(ctx, key).Val(); kind {
		case "string":
			held.Strings[key], _ = s.redis.Get(ctx, key).Bytes()
		case "zset":
			held.SortedSets[key] = s.redis.ZRangeWithScores(ctx, key, 0, -1).Val()
		case "hash":
			for field, value := range s.redis.HGetAll(ctx, key).Val() {
				held.Hashes[key] = append(held.Hashes[key], [2][]byte{[]byte(field), []byte(value)})
			}
		default:
			s.rig.Fatalf("%s is a %s, which a snapshot cannot hold", key, kind)
		}
	}
	return held
}

// restore writes a snapshot under the rig's name. A broker chooses topic ids, so the stored ones are replaced too.
func (s *servers) restore(stored snapshot, name string) {
	replacements := []string{name, s.rig.name}
	for _, topic := range stored.Topics {
		topic.Name = strings.ReplaceAll(topic.Name, name, s.rig.name)
		id := s.create(topic)
		was, _ := json.Marshal(topic.ID)
		now, _ := json.Marshal(id)
		replacements = append(replacements, string(was), string(now), fmt.Sprintf("%x", topic.ID), fmt.Sprintf("%x", id))
		s.produce(renamed(topic.Records, name, s.rig.name))
	}
	replace := strings.NewReplacer(replacements...).Replace
	for key, fields := range stored.Hashes {
		for _, field := range fields {
			s.rig.ok(s.redis.HSet(s.rig.ctx, replace(key), replace(string(field[0])), replace(string(field[1]))).Err())
		}
	}
	for key, value := range stored.Strings {
		s.rig.ok(s.redis.Set(s.rig.ctx, replace(key), value, 0).Err())
	}
	for key, members := range stored.SortedSets {
		s.rig.ok(s.redis.ZAdd(s.rig.ctx, replace(key), members...).Err())
	}
}

func renamed(records []storedRecord, from, to string) []storedRecord {
	records = slices.Clone(records)
	for i := range records {
		record := &records[i]
		record.Topic = strings.ReplaceAll(record.Topic, from, to)
		if record.Value != nil {
			record.Value = bytes.ReplaceAll(record.Value, []byte(from), []byte(to))
		}
	}
	return records
}
