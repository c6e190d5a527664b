package e2e_test

import (
	endian "encoding/binary"
	"fmt"
	"io"
	"math"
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

var scaleServers = ownServers{kafkaPort: 29600, redisPort: 26900}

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

const (
	scaleRate, scaleUsers = 50_000, 100_000
	// Without these, a window would pay for the broker's compiler, or for a new process's cache and memory.
	brokerWarmUp, scaleWarmUp, scaleWindow = 20 * time.Second, 10 * time.Second, 15 * time.Second
	// mostSharingCost is how many times the CPU of one process sixteen may use together.
	mostSharingCost = 1.5
)

// scaleRun is a pipeline under a steady load, on servers of its own.
type scaleRun struct {
	rig     *rig
	load    *load
	counter *requestCounter
	redis   *redis.Client
	pids    map[string][]int
}

// BenchmarkProcesses measures what a fixed 50,000 events a second cost when 1, 4 and 16 processes share them.
// It fails if the rate is not kept, or if sharing costs too much.
func BenchmarkProcesses(b *testing.B) {
	s := newScaleRun(b)
	warmUp := brokerWarmUp
	shoalCPU := map[int]float64{}
	for _, processes := range []int{1, 4, 16} {
		s.growTo(processes)
		stop := s.load.start(scaleRate, 0)
		time.Sleep(warmUp)
		figures := s.measure()
		stop()
		warmUp = scaleWarmUp
		shoalCPU[processes] = figures["µs-shoal/event"]
		b.Run(fmt.Sprint(processes), func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(shoalCPU[processes]/shoalCPU[1], "times-one-process")
			for name, figure := range figures {
				b.ReportMetric(figure, name)
			}
		})
		if math.Abs(figures["events/s"]/scaleRate-1) > 0.02 || figures["s-behind"] > 1 {
			b.Fatalf("%d processes did not keep the rate, so their figures mean little", processes)
		}
	}
	s.load.checkFeatures()
	if shoalCPU[16] > mostSharingCost*shoalCPU[1] {
		b.Errorf("16 processes used %.2f times the CPU of one", shoalCPU[16]/shoalCPU[1])
	}
}

func newScaleRun(b *testing.B) *scaleRun {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = listener.Close() })
	s := &scaleRun{counter: &requestCounter{counts: map[string]float64{}}, pids: map[string][]int{}}
	go s.counter.serve(listener, fmt.Sprint("127.0.0.1:", scaleServers.kafkaPort))
	env := scaleServers.start(b, "advertised.listeners=PLAINTEXT://"+listener.Addr().String())
	s.redis = redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(env.Redis, "redis://")})
	b.Cleanup(func() { _ = s.redis.Close() })

	s.rig = newLongRig(b, strings.Replace(shop, "shards: 6", "shards: 24", 1), env, 20*time.Minute)
	s.rig.createSource(16)
	s.load = s.rig.newLoad(scaleUsers, kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	s.load.everyone()
	for name, node := range map[string]string{"kafka": "kafka-1", "redis": "redis-1"} {
		pid, err := strconv.Atoi(strings.TrimSpace(scaleServers.must(b, "pid", node)))
		s.rig.ok(err)
		s.pids[name] = []int{pid}
	}
	return s
}

func (s *scaleRun) growTo(processes int) {
	for len(s.pids["shoal"]) < processes {
		s.pids["shoal"] = append(s.pids["shoal"], s.rig.run().Process.Pid)
	}
	s.rig.shoal("wait") // status fails until the first process has created the pipeline
	s.rig.eventually("all to join", func() bool { return len(s.rig.status().Members) == processes })
	s.rig.shoal("wait")
}

// measure gives the costs of one window, with its rate and how far the pipeline was behind at either end.
func (s *scaleRun) measure() map[string]float64 {
	behind := s.secondsBehind()
	began := time.Now()
	sent := s.load.acknowledged.Load()
	before := s.counter.usage(s.rig, s.redis, s.pids)
	time.Sleep(scaleWindow)
	events := float64(s.load.acknowledged.Load() - sent)
	rate := events / time.Since(began).Seconds()
	figures := s.counter.usage(s.rig, s.redis, s.pids)
	for name := range figures {
		figures[name] = (figures[name] - before[name]) / events
	}
	figures["events/s"] = rate
	figures["s-behind"] = max(behind, s.secondsBehind())
	return figures
}

func (s *scaleRun) secondsBehind() float64 {
	sent := s.load.acknowledged.Load()
	return max(0, float64(sent-s.rig.status().Events)/scaleRate)
}
