package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

var ownBrokers = flag.Bool("brokers", false, "run the tests that start brokers of their own, old versions among them")

var brokerServers = ownServers{portFrom("SERVICES_KAFKA_PORT", 29400), portFrom("SERVICES_REDIS_PORT", 26700)}

func portFrom(variable string, otherwise int) int {
	port, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		return otherwise
	}
	return port
}

// The versions that `make test-brokers` installs.
const kafka24, kafka28, kafka39 = "2.4.1", "2.8.2", "3.9.1"

// Each of these holds the options that start one broker. With none, it is the current version.
var (
	zooKeeperVersions = [][]string{{kafka24}, {kafka28}, {kafka39}}
	allVersions       = append([][]string{nil}, zooKeeperVersions...)
)

func onEach(t *testing.T, brokers [][]string, test func(t *testing.T, options []string)) {
	for _, options := range brokers {
		t.Run(cmp.Or(strings.Join(options, ","), "current"), func(t *testing.T) { test(t, options) })
	}
}

func newBrokerRig(t *testing.T, spec string, options ...string) *rig {
	if !*ownBrokers {
		t.Skip("`make test-brokers` runs this")
	}
	env := brokerServers.start(t, append(options, "controlled.shutdown.enable=false")...)
	return newLongRig(t, spec, env, 8*time.Minute)
}

func (r *rig) stopBroker(node string) {
	brokerServers.signal(r, node, syscall.SIGTERM)
	r.eventually(node+" to stop", func() bool {
		_, err := brokerServers.do("pid", node)
		return err != nil
	})
}

func TestBrokerThatRestartsIsWaitedFor(t *testing.T) {
	oldProtocol := []string{kafka39, "inter.broker.protocol.version=2.7"}
	onEach(t, append([][]string{oldProtocol}, allVersions...), func(t *testing.T, options []string) {
		r := newBrokerRig(t, shop, options...)
		want, process := r.fill(3000), r.watch()
		r.wantSettled(want)
		r.stopBroker("kafka-1")
		brokerServers.must(t, "revive", "kafka-1")
		r.eventually("a healthy broker", func() bool { return r.command(binary, "doctor").Run() == nil })
		r.more(3000, want)
		r.wantSettled(want)
		r.wantChangesToMatch("out")
		process.wantRunning()
	})
}

// The current version's test brokers are also its controllers, so one that is left alone can hold no election.
func TestBrokerElectedUncleanlyStopsThePipelineThoughItsLogHasRegrown(t *testing.T) {
	onEach(t, zooKeeperVersions, electUncleanly)
}

func electUncleanly(t *testing.T, options []string) {
	r := newBrokerRig(t, shop, append(options, "two-brokers")...)
	unclean := map[string]string{"unclean.leader.election.enable": "true"}
	r.ok(r.cluster().CreateTopic(r.ctx, kafka.TopicSpec{Name: r.name, Partitions: 1, Configs: unclean}))
	want, process := r.fill(100), r.watch()
	r.wantSettled(want)
	r.stopBroker("kafka-2")
	r.more(50, want) // which only the first broker holds
	r.wantSettled(want)
	r.ok(process.process.Signal(syscall.SIGSTOP)) // so that it does not see the log while that is short
	r.stopBroker("kafka-1")
	brokerServers.must(t, "revive", "kafka-2")
	r.more(80, want)
	brokerServers.must(t, "revive", "kafka-1")
	r.ok(process.process.Signal(syscall.SIGCONT))

	const cause = "cut the log at offset 100 after it was read up to 150"
	process.wantStop(cause, "--accept-gap")
	r.watch().wantStop(cause)
	r.run("--accept-gap")
	r.eventually("the failure to clear", func() bool { return r.command(binary, "wait", "--timeout", "20s").Run() == nil })
	r.wantSettled(want)
}

func TestBrokerWithALowMessageLimitGetsSplitBatchesAndCutDeadLetters(t *testing.T) {
	onEach(t, allVersions, func(t *testing.T, options []string) {
		newBrokerRig(t, shopInOneShard, options...).wantToFitMessagesOf(256_000, 60_000)
	})
}

func TestBrokerQuotaIsKeptToAndNamed(t *testing.T) { onEach(t, allVersions, keepToAQuota) }

func keepToAQuota(t *testing.T, options []string) {
	const quota = 64 << 10
	r := newBrokerRig(t, shop, options...)
	want := r.fill(120_000)
	brokerServers.must(t, "tool", "configs", "--alter", "--entity-type", "clients", "--entity-name", "limited",
		"--add-config", fmt.Sprint("producer_byte_rate=", quota))
	began, process := time.Now(), r.watch("--client-id", "limited")
	r.wantSettled(want)
	r.wantPhrases(process.log(), "throttled by a Kafka produce quota")
	if strings.Contains(process.log(), "no answer in time") {
		t.Error("a request timed out")
	}
	written := 0.0
	for size := range strings.FieldsSeq(r.kcat("", "-C", "-e", "-t", topology.ShardTopic(r.name, "g1"), "-f", `%S\n`)) {
		written += number(size)
	}
	const burst = 11 // the seconds of its quota that a broker lets a client take at once
	allowed := quota * (time.Since(began).Seconds() + burst)
	t.Logf("wrote %.0f bytes in %v", written, time.Since(began))
	if written > allowed || written < 2*burst*quota {
		t.Errorf("wrote %.0f bytes where the quota allows %.0f", written, allowed)
	}
}

func TestBrokerThatFreezesLeavesLookupsReady(t *testing.T) {
	r := newBrokerRig(t, shop, kafka39)
	want, process := r.fill(3000), r.watch()
	r.wantSettled(want)
	brokerServers.signal(t, "kafka-1", syscall.SIGSTOP)
	for thaw := time.Now().Add(35 * time.Second); time.Now().Before(thaw); time.Sleep(time.Second) {
		for _, path := range []string{"/readyz", "/healthz", "/v1/pipelines/" + r.name + "/users/u1"} {
			status, body := process.get(path)
			if status != http.StatusOK {
				t.Errorf("%s gave %d: %s", path, status, body)
			}
		}
	}
	brokerServers.signal(t, "kafka-1", syscall.SIGCONT)
	r.eventually("a healthy broker", func() bool { return r.command(binary, "doctor").Run() == nil })
	r.more(3000, want)
	r.wantSettled(want)

	brokerServers.signal(t, "redis-1", syscall.SIGSTOP)
	r.eventually("the probe to fail", func() bool { return process.answers("/readyz", http.StatusServiceUnavailable) })
	brokerServers.signal(t, "redis-1", syscall.SIGCONT)
	r.eventually("the probe to pass", func() bool { return process.answers("/readyz", http.StatusOK) })
}

func TestBrokerRightsAndLaterChangesOfSettingsAreNoticed(t *testing.T) {
	r := newBrokerRig(t, shop, kafka39,
		"authorizer.class.name=kafka.security.authorizer.AclAuthorizer", "allow.everyone.if.no.acl.found=true")
	want, process := r.fill(300), r.watch()
	r.wantSettled(want)
	r.alter(r.cluster(), topology.ErasuresTopic(r.name), "cleanup.policy=delete")
	process.wantStop(".erasures has cleanup.policy=delete", "--add-config cleanup.policy=compact")

	changes, group := topology.ChangesTopic(r.name), topology.RouterGroup(r.name, "g1")
	brokerServers.must(t, "tool", "acls", "--add", "--allow-principal", "User:ANONYMOUS", "--operation", "Describe",
		"--topic", changes, "--group", group)
	r.output(r.command("redis-cli", "-u", r.env.Redis, "config", "set", "maxmemory-policy", "allkeys-lru"))
	r.wantPhrases(r.failing("doctor"), "--operation Write --topic "+changes, "--operation Read --group "+group,
		"--operation DescribeConfigs", "config set maxmemory-policy noeviction", "has no replica")
}

func TestBrokerAndARedisClusterThatIsReshardedUnderLoad(t *testing.T) {
	r := newBrokerRig(t, shop, kafka39, "cluster")
	load := r.newLoad(20_000)
	load.everyone()
	processes := []*watched{r.watch(), r.watch()}
	r.shoal("wait")
	stop := load.start(1500, 0)
	node := fmt.Sprint("127.0.0.1:", brokerServers.redisPort)
	first := strings.TrimSpace(r.output(exec.Command("redis-cli", "-u", "redis://"+node, "cluster", "myid")))
	// Every slot of the first node leaves it, and then a third of all the slots come back.
	for _, weight := range []string{"=0", "=1"} {
		r.output(r.command("redis-cli", "--cluster", "rebalance", node, "--cluster-use-empty-masters",
			"--cluster-weight", first+weight))
	}
	stop()
	load.check()
	for _, process := range processes {
		process.wantRunning()
	}
}
