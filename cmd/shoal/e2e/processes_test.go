package e2e_test

import (
	endian "encoding/binary"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var scaleServers = ownServers{kafkaPort: 29500, redisPort: 26800}

// requestCounter stands in front of the broker, and counts Shoal's requests by kind.
type requestCounter struct {
	mutex  sync.Mutex
	counts map[string]float64
}

func (c *requestCounter) serve(listener net.Listener, broker string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go c.relay(client, broker)
	}
}

func (c *requestCounter) relay(client net.Conn, address string) {
	defer client.Close()
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	go func() { _, _ = io.Copy(client, broker) }()
	// A request starts with its size, kind, version, correlation id and client id.
	head := make([]byte, 4+2+2+4+2+len("sho"))
	for err == nil {
		if _, err := io.ReadFull(client, head); err != nil {
			return
		}
		if strings.HasSuffix(string(head), "sho") {
			c.mutex.Lock()
			c.counts[kmsg.NameForKey(int16(endian.BigEndian.Uint16(head[4:])))]++
			c.mutex.Unlock()
		}
		_, _ = broker.Write(head) // the copy reports a failure
		_, err = io.CopyN(broker, client, int64(endian.BigEndian.Uint32(head))+4-int64(len(head)))
	}
}

// usage gives running totals, by the name of the figure that each becomes.
func (c *requestCounter) usage(r *rig, server *redis.Client, pids map[string][]int) map[string]float64 {
	totals := map[string]float64{}
	for name, ids := range pids {
		for _, pid := range ids {
			process, err := procfs.NewProc(pid)
			r.ok(err)
			stat, err := process.Stat()
			r.ok(err)
			totals["µs-"+name+"/event"] += 1e6 * stat.CPUTime()
		}
	}
	totals["redis-commands/kevent"] = 1000 * number(server.InfoMap(r.ctx, "stats").Item("Stats",
		"total_commands_processed"))
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for kind, count := range c.counts {
		totals["kafka-requests/kevent"] += 1000 * count
		if kind == "Fetch" || kind == "Produce" {
			totals[kind+"/kevent"] = 1000 * count
		}
	}
	return totals
}

// BenchmarkProcesses measures what a fixed 50,000 events a second cost when 1, 4 and 16 processes share them.
func BenchmarkProcesses(b *testing.B) {
	const rate, users, warmUp, window = 50_000, 100_000, 6 * time.Second, 12 * time.Second
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	counter := &requestCounter{counts: map[string]float64{}}
	go counter.serve(listener, fmt.Sprint("127.0.0.1:", scaleServers.kafkaPort))
	env := scaleServers.start(b, "advertised.listeners=PLAINTEXT://"+listener.Addr().String())
	server := redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(env.Redis, "redis://")})
	defer server.Close()

	r := newLongRig(b, strings.Replace(shop, "shards: 6", "shards: 24", 1), env, 20*time.Minute)
	r.createSource(16)
	load := r.newLoad(users, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	load.everyone()
	pids := map[string][]int{}
	for name, node := range map[string]string{"kafka": "kafka-1", "redis": "redis-1"} {
		pid, err := strconv.Atoi(strings.TrimSpace(scaleServers.must(b, "pid", node)))
		r.ok(err)
		pids[name] = []int{pid}
	}
	for _, processes := range []int{1, 4, 16} {
		for len(pids["shoal"]) < processes {
			pids["shoal"] = append(pids["shoal"], r.run().Process.Pid)
		}
		r.shoal("wait")
		r.eventually("all to join", func() bool { return len(r.status().Members) == processes })
		stop := load.start(rate, 0)
		time.Sleep(warmUp)
		events, before, began := r.status().Events, counter.usage(r, server, pids), time.Now()
		time.Sleep(window)
		after, took := counter.usage(r, server, pids), time.Since(began)
		events = r.status().Events - events
		stop()
		b.Run(fmt.Sprint(processes), func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(events)/took.Seconds(), "events/s")
			for name, total := range after {
				b.ReportMetric((total-before[name])/float64(events), name)
			}
		})
	}
	load.check()
}
