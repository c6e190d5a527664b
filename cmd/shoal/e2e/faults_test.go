package e2e_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

var faults = flag.Int("faults", 0, "how many faults TestFaults causes for each Redis topology")

// The suite's own servers, on loopback, clear of those that the other tests use.
const (
	faultKafkaPort = 29200
	faultRedisPort = 26500
)

// TestFaults breaks real processes and servers under load, and checks the result after every twenty faults.
func TestFaults(t *testing.T) {
	if *faults == 0 {
		t.Skip("`make faults` runs this")
	}
	for _, topology := range []string{"sentinel", "cluster"} {
		t.Run(topology, func(t *testing.T) {
			s := &storm{
				random:  rand.New(rand.NewPCG(7, uint64(len(topology)))),
				cluster: topology == "cluster",
				caused:  map[string]int{},
			}
			s.rig = newLongRig(t, strings.Replace(shop, "shards: 6", "shards: 6\ninterval: 20s", 1),
				faultServers.start(t, "three-brokers", topology), 2*time.Hour)
			load := s.newLoad(3000)
			s.refuseEviction()
			s.superviseProcesses()
			load.everyone()
			load.check()
			for done := 0; done < *faults; {
				stop := load.start(1500, 0)
				for range min(20, *faults-done) {
					s.cause(done)
					done++
				}
				s.healing.Wait()
				stop()
				load.check()
			}
			t.Log("faults:", s.caused)
		})
	}
}

var (
	faultServers = ownServers{faultKafkaPort, faultRedisPort}
	services     = faultServers.do
)

type storm struct {
	*rig
	random    *rand.Rand
	cluster   bool
	processes [3]atomic.Pointer[os.Process]
	caused    map[string]int
	// healing holds the faults that are still under way. Only one broker is down at a time.
	healing    sync.WaitGroup
	brokerDown atomic.Bool
}

// superviseProcesses restarts each process, as an orchestrator would. One that had got going must not exit by itself.
func (s *storm) superviseProcesses() {
	ctx, cancel := context.WithCancel(s.ctx)
	var supervisors sync.WaitGroup
	s.Cleanup(func() { cancel(); supervisors.Wait() })
	for i := range s.processes {
		supervisors.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(300 * time.Millisecond) {
				var log bytes.Buffer
				cmd := exec.CommandContext(ctx, binary, "run")
				cmd.Dir, cmd.Env, cmd.Stderr = s.dir, s.variables, &log
				if cmd.Start() != nil {
					continue
				}
				s.processes[i].Store(cmd.Process)
				if _ = cmd.Wait(); cmd.ProcessState.ExitCode() > 0 && strings.Contains(log.String(), `"working"`) {
					s.Errorf("a process stopped:\n%s", log.Bytes()[max(0, log.Len()-3000):])
				}
			}
		})
	}
}

func (s *storm) refuseEviction() {
	s.everyRedis("config", "set", "maxmemory-policy", "allkeys-lru")
	defer s.everyRedis("config", "set", "maxmemory-policy", "noeviction")
	if out, err := s.command("timeout", "20", binary, "run").
		CombinedOutput(); err == nil ||
		!strings.Contains(string(out), "set it to noeviction") {
		s.Errorf("on a Redis that evicts: %v\n%s", err, out)
	}
}

func (s *storm) cause(n int) {
	kinds := []struct {
		name  string
		cause func()
	}{
		{"broker loss", s.loseBroker},
		{"SIGKILL", func() { s.signal(syscall.SIGKILL) }},
		{"SIGSTOP", s.pause},
		{"Redis failover", s.failOver},
		{"cut connections", func() { s.everyRedis("client", "kill", "type", "normal") }},
		{"full memory", s.fillMemory},
		{"Redis restart", s.restartRedis},
		{"Redis flush", s.flush},
		{"SIGTERM", func() { s.signal(syscall.SIGTERM) }},
	}
	kind := kinds[n%len(kinds)]
	if n >= len(kinds) {
		kind = kinds[s.random.IntN(len(kinds))]
	}
	// This cluster has no replicas to fail over to.
	for kind.name == "broker loss" && s.brokerDown.Load() || kind.name == "Redis failover" && s.cluster {
		kind = kinds[1+s.random.IntN(len(kinds)-1)]
	}
	s.Log(time.Now().Format(time.TimeOnly), kind.name)
	s.caused[kind.name]++
	kind.cause()
	time.Sleep(time.Duration(500+s.random.IntN(2500)) * time.Millisecond)
}

// signal ignores a process that has just exited.
func (s *storm) signal(signal syscall.Signal) *os.Process {
	process := s.processes[s.random.IntN(len(s.processes))].Load()
	_ = process.Signal(signal)
	return process
}

func (s *storm) pause() {
	process := s.signal(syscall.SIGSTOP)
	s.healing.Go(func() {
		time.Sleep(9 * time.Second) // past the group's timeout
		_ = process.Signal(syscall.SIGCONT)
	})
}

func (s *storm) signalNode(node string, signal syscall.Signal) {
	printed, err := services("pid", node)
	s.ok(err)
	pid, err := strconv.Atoi(strings.TrimSpace(printed))
	s.ok(err)
	s.ok(syscall.Kill(pid, signal))
}

func (s *storm) revive(node string) {
	for {
		if _, alive := services("pid", node); alive != nil {
			break
		}
	}
	if _, err := services("revive", node); err != nil {
		s.Error(err)
	}
}

func (s *storm) loseBroker() {
	node := fmt.Sprint("kafka-", 1+s.random.IntN(3))
	s.brokerDown.Store(true)
	s.signalNode(node, syscall.SIGKILL)
	s.healing.Go(func() {
		time.Sleep(12 * time.Second) // long enough to lose its partitions
		s.revive(node)
		time.Sleep(10 * time.Second) // and to catch up again
		s.brokerDown.Store(false)
	})
}

func (s *storm) askRedis(node int, command ...any) (any, error) {
	client := redis.NewClient(&redis.Options{Addr: fmt.Sprint("127.0.0.1:", faultRedisPort+node-1), Protocol: 2})
	defer client.Close()
	return client.Do(s.ctx, command...).Result()
}

func (s *storm) says(node int, text string) bool {
	info, _ := s.askRedis(node, "info", "replication")
	return strings.Contains(fmt.Sprint(info), text)
}

// primaries returns the nodes that take writes, once Sentinel's replica is following again.
func (s *storm) primaries() (nodes []int) {
	if s.cluster {
		return []int{1, 2, 3}
	}
	s.eventually("the replica follows", func() bool {
		for primary, replica := range map[int]int{1: 2, 2: 1} {
			if s.says(primary, "role:master") && s.says(replica, "master_link_status:up") {
				nodes = []int{primary}
			}
		}
		return nodes != nil
	})
	return nodes
}

func (s *storm) everyRedis(command ...any) {
	for _, node := range s.primaries() {
		_, err := s.askRedis(node, command...)
		s.ok(err)
	}
}

func (s *storm) somePrimary() int {
	nodes := s.primaries()
	return nodes[s.random.IntN(len(nodes))]
}

// failOver cuts the replica off first, so that acknowledged commits are lost.
func (s *storm) failOver() {
	primary := s.somePrimary()
	primaryName, replicaName := fmt.Sprint("redis-", primary), fmt.Sprint("redis-", 3-primary)
	s.signalNode(replicaName, syscall.SIGSTOP)
	_, err := s.askRedis(primary, "client", "kill", "type", "replica")
	s.ok(err)
	time.Sleep(400 * time.Millisecond)
	s.signalNode(primaryName, syscall.SIGKILL)
	s.signalNode(replicaName, syscall.SIGCONT)
	s.eventually("the replica is promoted", func() bool { return s.says(3-primary, "role:master") })
	s.revive(primaryName)
	_, _ = s.askRedis(primary, "replicaof", "127.0.0.1", faultRedisPort+2-primary) // Sentinel would too, in some seconds
}

func (s *storm) restartRedis() {
	node := fmt.Sprint("redis-", s.somePrimary())
	s.signalNode(node, syscall.SIGKILL)
	s.revive(node)
}

func (s *storm) fillMemory() {
	node := s.somePrimary()
	for _, limit := range []string{"1", "0"} {
		_, err := s.askRedis(node, "config", "set", "maxmemory", limit)
		s.ok(err)
		time.Sleep(time.Second)
	}
}

func (s *storm) flush() {
	_, err := s.askRedis(s.somePrimary(), "flushall", "sync")
	s.ok(err)
}
