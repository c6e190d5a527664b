package lifetime

import (
	"bytes"
	"context"
	"net"
	"slices"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const brokerAddress = "localhost:9092"

// servers are a Kafka broker and a Redis server that are reached through pipes, so the simulated clock can run.
type servers struct {
	network kfake.VirtualNetwork
	kafka   *kfake.Cluster
	redis   *miniredis.Miniredis
}

func newServers() *servers {
	const aYear = "31536000000" // in milliseconds; nothing is compacted or deleted, and a long downtime costs nothing
	s := &servers{redis: miniredis.NewMiniRedis()}
	var err error
	s.kafka, err = kfake.NewCluster(kfake.Ports(9092), kfake.ListenFn(s.network.Listen), kfake.BrokerConfigs(
		map[string]string{"log.cleaner.backoff.ms": aYear, "offsets.retention.check.interval.ms": aYear},
	))
	must(err, "start Kafka")
	for _, topic := range append(slices.Clone(topics), ratesTopic) {
		must(s.kafka.CreateTopic(topic, 2, nil), "create a topic")
	}
	return s
}

func (s *servers) close() {
	s.kafka.Close()
	s.redis.Close()
}

func (s *servers) kafkaClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options,
		kgo.SeedBrokers(brokerAddress),
		kgo.Dialer(s.network.DialContext),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.ProducerLinger(0),
		kgo.DisableClientMetrics(),
	)...)
	must(err, "connect to Kafka")
	return client
}

func (s *servers) redisClient() *redis.Client {
	return redis.NewClient(&redis.Options{
		Protocol:                 2,
		DisableIdentity:          true,
		MaxRetries:               -1,
		ReadBufferSize:           4096,
		WriteBufferSize:          4096,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			pipe, err := s.redis.Dial()
			return newBufferedConn(pipe), err
		},
	})
}

// bufferedConn lets a client write a whole pipeline of commands before it reads a reply, as a socket does.
type bufferedConn struct {
	net.Conn
	writes chan []byte
	closed context.Context
	close  context.CancelFunc
}

func newBufferedConn(pipe net.Conn) *bufferedConn {
	c := &bufferedConn{Conn: pipe, writes: make(chan []byte, 256)}
	c.closed, c.close = context.WithCancel(context.Background())
	go func() {
		for {
			select {
			case data := <-c.writes:
				_, _ = pipe.Write(data) // the client's next read fails too
			case <-c.closed.Done():
				return
			}
		}
	}()
	return c
}

func (c *bufferedConn) Write(data []byte) (int, error) {
	c.writes <- bytes.Clone(data)
	return len(data), nil
}

func (c *bufferedConn) SetWriteDeadline(time.Time) error { return nil }

func (c *bufferedConn) Close() error {
	c.close()
	return c.Conn.Close()
}

func (s *servers) partitions(topic string) int { return len(s.kafka.PartitionInfos(topic)) }

func (s *servers) addPartition(ctx context.Context, client *kgo.Client, topic string) {
	more := kmsg.CreatePartitionsRequestTopic{Topic: topic, Count: int32(s.partitions(topic) + 1)}
	request := kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{more}}
	response, err := request.RequestWith(ctx, client)
	must(err, "add a partition")
	must(kerr.ErrorForCode(response.Topics[0].ErrorCode), "add a partition")
}

// follower reads one of the pipeline's topics, a little more at each call.
type follower struct {
	topic string
	next  map[int32]int64
}

func (f *follower) readOn(ctx context.Context, s *servers, client *kgo.Client) (records []*kgo.Record) {
	for _, partition := range s.kafka.PartitionInfos(f.topic) {
		for f.next[partition.Partition] < partition.HighWatermark {
			records = append(records, f.fetch(ctx, s, client, partition.Partition)...)
		}
	}
	return records
}

func (f *follower) fetch(ctx context.Context, s *servers, client *kgo.Client, partition int32) []*kgo.Record {
	asked := kmsg.NewFetchRequestTopicPartition()
	asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = partition, f.next[partition], 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.Topics = []kmsg.FetchRequestTopic{{
		Topic:      f.topic,
		TopicID:    s.kafka.TopicInfo(f.topic).TopicID,
		Partitions: []kmsg.FetchRequestTopicPartition{asked},
	}}
	response, err := request.RequestWith(ctx, client.Broker(0))
	must(err, "read "+f.topic)
	from := kgo.ProcessFetchPartitionOpts{Topic: f.topic, Partition: partition, Offset: f.next[partition]}
	fetched, next := kgo.ProcessFetchPartition(from, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
	must(fetched.Err, "read "+f.topic)
	f.next[partition] = next
	return fetched.Records
}

// backUp copies what Redis holds, and returns the function that puts it back.
func (s *servers) backUp() (restore func()) {
	var writes []func()
	for _, key := range s.redis.Keys() {
		switch kind := s.redis.Type(key); kind {
		case "hash":
			fields, _ := s.redis.HKeys(key)
			for _, field := range fields {
				value := s.redis.HGet(key, field)
				writes = append(writes, func() { s.redis.HSet(key, field, value) })
			}
		case "string":
			value, _ := s.redis.Get(key)
			writes = append(writes, func() { _ = s.redis.Set(key, value) })
		case "zset":
			members, _ := s.redis.SortedSet(key)
			for member, score := range members {
				writes = append(writes, func() { _, _ = s.redis.ZAdd(key, score, member) })
			}
		default:
			fail("cannot back up", "%s is a %s", key, kind)
		}
	}
	return func() {
		s.redis.FlushAll()
		for _, write := range writes {
			write()
		}
	}
}
