// Package sandbox runs stand-ins for Kafka and Redis inside the process, for demos and quick tests.
// They listen on loopback only and keep nothing.
package sandbox

import (
	"fmt"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// DefaultRetention is how many bytes of each partition Start keeps.
const DefaultRetention = 256 << 20

// Sandbox is one Kafka broker and one Redis server.
type Sandbox struct {
	Brokers []string
	Redis   string         // a URL
	Kafka   *kfake.Cluster // for tests that inject faults

	redis    *miniredis.Miniredis
	stop     chan struct{}
	trimming sync.WaitGroup
}

// Start starts a sandbox on free ports.
func Start() (*Sandbox, error) { return StartKeeping(DefaultRetention) }

// StartKeeping starts a sandbox that drops a partition's oldest records beyond the given
// number of bytes, unless the topic sets its own retention.bytes.
func StartKeeping(retention int) (*Sandbox, error) {
	kafka, err := kfake.NewCluster(
		kfake.NumBrokers(1),
		kfake.GroupMinSessionTimeout(100*time.Millisecond),
		kfake.BrokerConfigs(map[string]string{
			"log.retention.bytes": strconv.Itoa(retention),
			"log.segment.bytes":   strconv.Itoa(min(retention/4, 4<<20)), // memory is freed a segment at a time
		}),
	)
	if err != nil {
		return nil, fmt.Errorf("start the sandbox's Kafka: %w", err)
	}
	redis, err := miniredis.Run()
	if err != nil {
		kafka.Close()
		return nil, fmt.Errorf("start the sandbox's Redis: %w", err)
	}
	kafka.ControlKey(int16(kmsg.Fetch), limitByPartition)
	s := &Sandbox{
		Brokers: kafka.ListenAddrs(),
		Redis:   "redis://" + redis.Addr(),
		Kafka:   kafka,
		redis:   redis,
		stop:    make(chan struct{}),
	}
	s.trimming.Go(s.trim)
	return s, nil
}

// limitByPartition moves a fetch's overall limit onto its partitions, and leaves kfake to answer it.
// When the overall limit cuts a response short, kfake omits the list of aborted transactions,
// so that their records look committed.
func limitByPartition(request kmsg.Request) (kmsg.Response, error, bool) {
	fetch := request.(*kmsg.FetchRequest)
	partitions := int32(0)
	for _, topic := range fetch.Topics {
		partitions += int32(len(topic.Partitions))
	}
	const wholeBatch = 1 << 20
	for _, topic := range fetch.Topics {
		for i := range topic.Partitions {
			limit := &topic.Partitions[i].PartitionMaxBytes
			*limit = min(*limit, max(fetch.MaxBytes/partitions, wholeBatch))
		}
	}
	fetch.MaxBytes = math.MaxInt32
	return nil, nil, false
}

// trim stands in for kfake's own cleaner, which would also compact at once, whatever lag a topic asks for.
func (s *Sandbox) trim() {
	for {
		select {
		case <-time.After(time.Second):
			s.Kafka.ApplyRetention()
		case <-s.stop:
			return
		}
	}
}

// Close stops both servers.
func (s *Sandbox) Close() {
	close(s.stop)
	s.trimming.Wait()
	s.Kafka.Close()
	s.redis.Close()
}
