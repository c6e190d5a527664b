package trainer_test

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline"
	"shoal/pipeline/kafka"
)

// slowSpec takes minutes to refit, in steps of under a second.
func slowSpec(name string) string {
	var text strings.Builder
	fmt.Fprintf(&text, `
name: %s
shards: 1
sources:
  points: {topic: %[1]s, user: user, time: at, fields: {x: number, y: number}}
features:
  x: {op: sum, of: x}
  y: {op: sum, of: y}
segmentations:
`, name)
	for n := range 200 {
		fmt.Fprintf(&text, "  s%d: {features: [x, y], k: 30..50}\n", n)
	}
	return text.String()
}

func TestARefitStopsWhenItsTrainerDoes(t *testing.T) {
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	env, name := testenv.Servers(t), testenv.Name(t)
	s, err := spec.Parse("slow.yaml", []byte(slowSpec(name)), nil)
	ok(err)
	cluster, err := kafka.New(kafka.Config{Brokers: env.Brokers})
	ok(err)
	defer cluster.Close()
	redis, err := connect.Redis{URL: env.Redis, Cluster: env.RedisCluster, Sentinel: env.RedisSentinel}.Open(t.Context())
	ok(err)
	defer redis.Close()

	ok(cluster.CreateTopic(t.Context(), kafka.TopicSpec{Name: name, Partitions: 1}))
	points, random := kafka.Batch{Partition: kafka.Partition{Topic: name}}, rand.New(rand.NewPCG(1, 1))
	for user := range 10_000 {
		value := fmt.Appendf(nil, `{"user":%d,"at":"2024-03-01","x":%.3f,"y":%.3f}`, user, random.Float64(), random.Float64())
		points.Messages = append(points.Messages, kafka.Message{Value: value})
	}
	ok(cluster.Produce(t.Context(), []kafka.Batch{points}))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	served := make(chan error, 1)
	go func() { served <- pipeline.Open(name, cluster, redis, zap.NewNop()).Serve(ctx, s, pipeline.Options{}) }()
	awaitRefitting(t, true, 2*time.Minute)
	stop()
	ok(<-served)
	awaitRefitting(t, false, 20*time.Second)
}

func awaitRefitting(t *testing.T, want bool, limit time.Duration) {
	t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a buffer takes all
		if bytes.Contains(stacks.Bytes(), []byte("(*Learner).Refit")) == want {
			return
		}
	}
	t.Fatalf("after %v, whether a refit is running is not %v", limit, want)
}
