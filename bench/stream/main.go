// Command stream runs one job on Shoal and on its peers, against servers of its own, and prints Markdown tables.
// Run it from the repository's root, on Linux. docs/benchmarks/stream.md gives the method.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/spf13/pflag"

	"shoal/pipeline"
	"shoal/pipeline/broker"
)

var (
	chosen = pflag.StringSlice("systems", systems[:5], "any of "+strings.Join(systems, ", "))
	job    = pflag.String("job", "usage", "usage, the 16-feature job, or a preset; the JVM peers also have telecom and video")
	users  = pflag.IntSlice("users", []int{1_000_000}, "one workload for each number of users")
	zipf   = pflag.Bool("zipf", false, "draw users from a Zipf distribution, not uniformly")
	events = pflag.Int("events", 20_000_000, "events in a workload")
	runs   = pflag.Int("runs", 3, "runs of each system")
	rate   = pflag.Int("latency", 0, "measure latency at this many events a second, instead of throughput")
	heap   = pflag.String("heap", "2g", "a JVM's greatest heap")
)

type bench struct {
	dir, cache, heap   string
	brokers, redisURL  string
	kafka              *broker.Client
	redis              *redis.Client
	kafkaPID, redisPID int
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) newName() string { return "b" + strings.ToLower(rand.Text()[:10]) }

func main() {
	pflag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{heap: *heap, brokers: "127.0.0.1:29300", redisURL: "redis://127.0.0.1:26600"}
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
	for _, n := range *users {
		if err := b.compare(ctx, &workload{job: *job, users: n, events: *events, zipf: *zipf}); err != nil {
			return err
		}
	}
	return nil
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
	b.redis = redis.NewClient(&redis.Options{Addr: strings.TrimPrefix(b.redisURL, "redis://"), Protocol: 2, ReadTimeout: time.Minute})
	b.kafka, err = broker.Connect(ctx, broker.Config{Brokers: []string{b.brokers}})
	return err
}

// compare takes the systems in turn for each run, so that a slow spell of the machine hits them all.
func (b *bench) compare(ctx context.Context, w *workload) error {
	if err := b.fill(ctx, w); err != nil {
		return err
	}
	results := map[string][]result{}
	for range *runs {
		for _, system := range *chosen {
			var figures result
			var err error
			if *rate > 0 {
				figures, err = b.latency(ctx, system, w, *rate, 10*time.Second)
			} else {
				figures, err = b.throughput(ctx, system, w)
			}
			if err != nil {
				return fmt.Errorf("%s: %w", system, err)
			}
			log.Println(system, figures)
			results[system] = append(results[system], figures)
		}
	}
	printTable(w, results)
	return b.kafka.DeleteTopic(ctx, w.topic)
}

// clean stops a system and frees what it stored, on the benchmark's own servers.
func (b *bench) clean(ctx context.Context, r *running) {
	r.stop()
	err := errors.Join(b.redis.Do(ctx, "flushall", "sync").Err(), b.redis.Do(ctx, "memory", "purge").Err(), os.RemoveAll(b.path(r.name)))
	for _, topic := range []string{r.output.Name, pipeline.ShardTopic(r.name, pipeline.FirstGeneration), pipeline.ShardTopic(r.name, "again"), r.name + "-users-changelog"} {
		err = errors.Join(err, b.kafka.DeleteTopic(ctx, topic))
	}
	if err != nil {
		log.Println("cleaning up:", err)
	}
}

// printTable gives each figure's median, and its range if there were several runs.
func printTable(w *workload, results map[string][]result) {
	columns := slices.Sorted(maps.Keys(results[(*chosen)[0]][0]))
	fmt.Printf("\n| %v | %s |\n|%s\n", w, strings.Join(columns, " | "), strings.Repeat("---|", len(columns)+1))
	short := func(x float64) string {
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
		return strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	for _, system := range *chosen {
		cells := []string{system}
		for _, column := range columns {
			var values []float64
			for _, figures := range results[system] {
				if value, ok := figures[column]; ok {
					values = append(values, value)
				}
			}
			slices.Sort(values)
			cell := ""
			if len(values) > 0 {
				cell = short(values[len(values)/2])
			}
			if len(values) > 1 {
				cell += fmt.Sprintf(" (%s–%s)", short(values[0]), short(values[len(values)-1]))
			}
			cells = append(cells, cell)
		}
		fmt.Printf("| %s |\n", strings.Join(cells, " | "))
	}
}
