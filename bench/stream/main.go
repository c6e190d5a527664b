// Command stream runs one job on Shoal and on its peers, against servers of its own, and prints Markdown tables.
// Run it from the repository's root, on Linux. docs/benchmarks/stream.md gives the method.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/pflag"

	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
)

// defaultHeap is in MiB.
const defaultHeap = 2048

var (
	plotFile = pflag.String("plot", "", "write an SVG of the throughputs to this file")
	runs     = pflag.StringSlice("runs", nil,
		"in place of the whole plan, run these in order on one workload; any of "+strings.Join(systems, ", "))
	job = pflag.String("job", "usage",
		"with --runs: usage, usage-avro, usage-summaries or a preset; the JVM peers lack usage-summaries, ott and ads")
	users  = pflag.Int("users", 1_000_000, "with --runs: users in the workload")
	events = pflag.Int("events", 12_000_000, "with --runs: events in the workload")
	zipf   = pflag.Bool("zipf", false, "with --runs: draw users from a Zipf distribution, not uniformly")
	rate   = pflag.Int("latency", 0,
		"with --runs: measure latency at this many events a second, instead of throughput")
	heap = pflag.Int("heap", defaultHeap, "with --runs: a JVM's greatest heap in MiB; Shoal may cache half as much")
)

type bench struct {
	dir, cache         string
	heap               int
	brokers, redisURL  string
	kafka              *kafka.Client
	redis              *redis.Client
	kafkaPID, redisPID int
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) newName() string { return "b" + strings.ToLower(rand.Text()[:10]) }

func main() {
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{brokers: "127.0.0.1:29300", redisURL: "redis://127.0.0.1:26600"}
	if b.dir, err = os.MkdirTemp("", "shoal-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	if b.cache, err = os.UserCacheDir(); err != nil {
		return err
	}
	b.cache = filepath.Join(b.cache, "shoal", "peers")
	err = errors.Join(os.Setenv("SERVICES_KAFKA_PORT", "29300"), os.Setenv("SERVICES_REDIS_PORT", "26600"),
		execute(ctx, "go", "build", "-o", b.path("shoal"), "./cmd/shoal"), execute(ctx, "deploy/services.sh", "start"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, execute(context.WithoutCancel(ctx), "deploy/services.sh", "stop")) }()
	if err := b.connect(ctx); err != nil {
		return err
	}
	plan := wholePlan()
	if len(*runs) > 0 {
		plan = []trial{{workload{job: *job, users: *users, events: *events, zipf: *zipf}, *runs, *rate, *heap}}
	}
	var outcomes []*outcome
	for _, t := range plan {
		o, failure := b.compare(ctx, t)
		err = errors.Join(err, failure)
		if len(o.systems) > 0 {
			o.print()
			outcomes = append(outcomes, o)
		}
	}
	if *plotFile != "" {
		err = errors.Join(err, plot(*plotFile, outcomes))
	}
	return err
}

func (b *bench) connect(ctx context.Context) (err error) {
	for node, pid := range map[string]*int{"kafka-1": &b.kafkaPID, "redis-1": &b.redisPID} {
		printed, err := exec.CommandContext(ctx, "deploy/services.sh", "pid", node).Output()
		if err != nil {
			return err
		}
		if *pid, err = strconv.Atoi(strings.TrimSpace(string(printed))); err != nil {
			return err
		}
	}
	address := strings.TrimPrefix(b.redisURL, "redis://")
	b.redis = redis.NewClient(&redis.Options{Addr: address, Protocol: 2, ReadTimeout: time.Minute})
	b.kafka, err = kafka.New(kafka.Config{Brokers: []string{b.brokers}})
	return err
}

// compare goes on after a run that fails, and returns the errors with what the others gave.
func (b *bench) compare(ctx context.Context, t trial) (o *outcome, failures error) {
	w := &t.workload
	o, b.heap = &outcome{title: w.String(), figures: map[string]map[string][]float64{}}, t.heap
	if err := b.fill(ctx, w); err != nil {
		return o, err
	}
	for _, system := range t.runs {
		var figures result
		var err error
		limited, cancel := context.WithTimeout(ctx, 5*time.Minute)
		switch {
		case system == "shoal-commands":
			figures, err = b.commands(limited, w)
		case system == "shoal-killed":
			figures, err = b.recovery(limited, w)
		case t.rate > 0:
			figures, err = b.latency(limited, system, w, t.rate, 10*time.Second)
		default:
			figures, err = b.throughput(limited, system, w)
		}
		cancel()
		log.Println(system, figures, err)
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s on %v: %w", system, w, err))
		} else {
			o.add(system, figures)
		}
	}
	return o, errors.Join(failures, b.kafka.DeleteTopic(ctx, w.topic))
}

// clean stops a system and frees what it stored, on the benchmark's own servers.
func (b *bench) clean(ctx context.Context, r *running) {
	r.stop()
	ctx = context.WithoutCancel(ctx)
	err := errors.Join(b.redis.Do(ctx, "flushall", "sync").Err(), b.redis.Do(ctx, "memory", "purge").Err(),
		os.RemoveAll(b.path(r.name)))
	for _, topic := range []string{
		r.output.Name, r.name + "-users-changelog",
		topology.ShardTopic(r.name, topology.FirstGeneration), topology.ShardTopic(r.name, "again"),
	} {
		err = errors.Join(err, b.kafka.DeleteTopic(ctx, topic))
	}
	if err != nil {
		log.Println("cleaning up:", err)
	}
}
