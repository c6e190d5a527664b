package pipeline_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"shoal/internal/connect"
	"shoal/internal/remedy"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/pipeline"
	"shoal/pipeline/control"
	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
	"shoal/stages/feature"
	"shoal/stages/fold"
	"shoal/state"
)

const shopSpec = `
name: NAME
shards: 4
sources:
  orders: {topic: NAME-orders, user: user, time: at, fields: {amount: number}, where: amount >= 0}
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
  recent: {op: sum, of: amount, window: 3 months}
  basket: {expr: spend / orders}
segmentations:
  value: {method: kmeans, features: [basket], k: 3, scale: none}
`

var start = time.Date(2019, 3, 1, 0, 0, 0, 0, time.UTC)

// rig is one pipeline on the sandbox or on real servers. It writes and reads topics with
// franz-go, so that Shoal's own client is not the judge of its work.
type rig struct {
	*testing.T
	env    testenv.Env
	name   string
	topic  string
	spec   *spec.Spec
	ctx    context.Context
	kafka  *kafka.Client
	redis  redis.UniversalClient
	client *kgo.Client
	*pipeline.Pipeline

	mutex  sync.Mutex
	random *rand.Rand
	totals map[string][2]float64 // orders and spend
}

func newRig(t *testing.T, edits ...string) *rig {
	t.Parallel()
	r := &rig{
		T:      t,
		env:    testenv.Servers(t),
		name:   testenv.Name(t),
		random: rand.New(rand.NewPCG(1, 1)),
		totals: map[string][2]float64{},
	}
	var cancel context.CancelFunc
	r.ctx, cancel = context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	r.topic, r.spec = r.name+"-orders", r.edited(edits...)
	var err error
	r.kafka, err = kafka.New(kafka.Config{Brokers: r.env.Brokers})
	r.ok(err)
	t.Cleanup(r.kafka.Close)
	r.redis = r.newRedis()
	r.client = r.newClient()
	r.Pipeline = pipeline.Open(r.name, r.kafka, r.redis, zaptest.NewLogger(t, zaptest.Level(zap.InfoLevel)))
	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: r.topic, Partitions: 3}))
	return r
}

func (r *rig) newRedis() redis.UniversalClient {
	client, err := connect.Redis{URL: r.env.Redis, Cluster: r.env.RedisCluster, Sentinel: r.env.RedisSentinel}.Open(r.ctx)
	r.ok(err)
	r.Cleanup(func() { _ = client.Close() })
	return client
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) refused(err error, words ...string) {
	r.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(remedy.Add(err).Error(), word) {
			r.Fatalf("got %v, want an error with %q", err, word)
		}
	}
}

// edited returns the shop's spec with pairs of old and new text replaced.
func (r *rig) edited(edits ...string) *spec.Spec {
	s, err := spec.Parse("shop.yaml",
		[]byte(strings.ReplaceAll(strings.NewReplacer(edits...).Replace(shopSpec), "NAME", r.name)), nil)
	r.ok(err)
	return s
}

func (r *rig) newClient(options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(
		append(options, kgo.SeedBrokers(r.env.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
			kgo.MetadataMinAge(20*time.Millisecond), kgo.FetchMaxWait(100*time.Millisecond))...)
	r.ok(err)
	r.Cleanup(client.Close)
	return client
}

// process is one Serve, as one `shoal run` would call it.
type process struct {
	cancel context.CancelFunc
	done   chan struct{}
	err    error
}

func (p *process) stop() error {
	p.cancel()
	return p.end()
}

func (p *process) end() error {
	<-p.done
	err := p.err
	p.err = nil
	return err
}

func (r *rig) serve() *process { return r.serveWith(pipeline.Options{}) }

func (r *rig) serveWith(o pipeline.Options) *process {
	ctx, cancel := context.WithCancel(r.ctx)
	p, started, s := &process{cancel: cancel, done: make(chan struct{})}, make(chan struct{}), r.spec
	o.Started = func() { close(started) }
	go func() {
		defer close(p.done)
		p.err = r.Serve(ctx, s, o)
	}()
	r.Cleanup(func() {
		if err := p.stop(); err != nil {
			r.Error(err)
		}
	})
	select {
	case <-started:
	case <-p.done:
	}
	return p
}

func (r *rig) wait() {
	r.Helper()
	r.ok(r.Admin.Wait(r.ctx, ""))
}

func (r *rig) forget(user string) {
	r.Helper()
	_, err := r.Admin.Forget(r.ctx, user)
	r.ok(err)
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for !holds() {
		if r.ctx.Err() != nil {
			r.Fatal("never happened:", what)
		}
		time.Sleep(25 * time.Millisecond)
	}
}

func (r *rig) raw(partition int, value string) *kgo.Record {
	return &kgo.Record{Topic: r.topic, Partition: int32(partition), Value: []byte(value)}
}

// order makes an unkeyed record for any partition, and counts it in the totals.
func (r *rig) order(user string, at time.Time, amount float64) *kgo.Record {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.totals[user] = [2]float64{r.totals[user][0] + 1, r.totals[user][1] + amount}
	return r.raw(r.random.IntN(3), fmt.Sprintf(`{"user":%q,"at":%q,"amount":%v}`, user, at.Format(time.RFC3339), amount))
}

// shoppers makes n orders over a month, by users whose baskets are near 10, 100 or 200.
func (r *rig) shoppers(users, n int) []*kgo.Record {
	records := make([]*kgo.Record, n)
	for i := range records {
		user := i % users
		records[i] = r.order(fmt.Sprint("u", user), start.Add(time.Duration(i%720)*time.Hour),
			float64([]int{10, 100, 200}[user%3]+i%7))
	}
	return records
}

func (r *rig) send(records ...*kgo.Record) {
	r.Helper()
	r.ok(r.client.ProduceSync(r.ctx, records...).FirstErr())
}

// load sends orders, some large enough to move their users, until stop is called.
func (r *rig) load(users int) (stop func()) {
	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for round := 0; ctx.Err() == nil; round++ {
			records := append(r.shoppers(users, 60), r.order(fmt.Sprint("u", round*37%users), start, float64(round%5*100)))
			if err := r.client.ProduceSync(r.ctx, records...).FirstErr(); err != nil {
				r.Error(err)
			}
			time.Sleep(20 * time.Millisecond)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

func (r *rig) request(request kmsg.Request) kmsg.Response {
	r.Helper()
	response, err := r.client.Request(r.ctx, request)
	r.ok(err)
	return response
}

// expire deletes all that a topic holds, as retention would.
func (r *rig) expire(topic string) {
	cut := kmsg.DeleteRecordsRequestTopic{Topic: topic}
	for partition, span := range r.spans(topic) {
		cut.Partitions = append(
			cut.Partitions,
			kmsg.DeleteRecordsRequestTopicPartition{Partition: int32(partition.Index), Offset: span.End},
		)
	}
	r.request(&kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{cut}, TimeoutMillis: 10_000})
}

func (r *rig) spans(topic string) map[kafka.Partition]kafka.Span {
	topics, err := r.kafka.Topics(r.ctx, topic)
	r.ok(err)
	// A partition that has just been added is listed before its leader is ready.
	patient := control.Kafka{Client: r.kafka, Retry: control.Retrier{Log: zap.NewNop()}}
	spans, err := patient.Spans(r.ctx, topics[topic].All()...)
	r.ok(err)
	return spans
}

// read returns all that a topic holds, each partition in order.
func (r *rig) read(topic string) (records []*kgo.Record) {
	r.Helper()
	wanted := 0
	for _, span := range r.spans(topic) {
		wanted += int(span.End - span.Start)
	}
	client := r.newClient(kgo.ConsumeTopics(topic))
	defer client.Close()
	for len(records) < wanted {
		fetches := client.PollFetches(r.ctx)
		r.ok(r.ctx.Err())
		records = append(records, fetches.Records()...)
	}
	return records
}

func headerOf(record *kgo.Record, key string) string {
	for _, h := range record.Headers {
		if h.Key == key {
			return string(h.Value)
		}
	}
	return ""
}

// changes returns each user's records in order. A tombstone has only its version, and no id.
func (r *rig) changes() map[string][]changelog.Message {
	r.Helper()
	changes := map[string][]changelog.Message{}
	for _, record := range r.read(topology.ChangesTopic(r.name)) {
		var m changelog.Message
		version, err := strconv.ParseInt(headerOf(record, "version"), 10, 64)
		r.ok(err)
		if m.Version = version; record.Value != nil {
			r.ok(json.Unmarshal(record.Value, &m))
			if m.Version != version || m.User != string(record.Key) || m.ID != headerOf(record, "ce_id") {
				r.Fatalf("headers %v do not fit %s", record.Headers, record.Value)
			}
		}
		changes[string(record.Key)] = append(changes[string(record.Key)], m)
	}
	return changes
}

func count(changes map[string][]changelog.Message, cause changelog.Cause) (n int) {
	for _, messages := range changes {
		for _, m := range messages {
			if cause == "" || m.Cause == cause {
				n++
			}
		}
	}
	return n
}

type userState struct {
	version  int64
	segments map[string]string
	features map[string]float64
}

func (r *rig) view(generation string) *query.View {
	r.Helper()
	view, err := r.Query.View(r.ctx, generation)
	r.ok(err)
	return view
}

func (r *rig) status() *query.Status {
	r.Helper()
	status, err := r.Query.Status(r.ctx, "")
	r.ok(err)
	return status
}

func (r *rig) users(generation string) map[string]userState {
	r.Helper()
	view, users := r.view(generation), map[string]userState{}
	r.ok(view.EachUser(r.ctx, func(user []byte, stored *fold.Stored, values *feature.Values) error {
		u := userState{stored.Version, map[string]string{}, map[string]float64{}}
		for slot, id := range stored.Segments {
			if id != 0 {
				u.segments[view.Generation.Slots[slot]] = id.String()
			}
		}
		for _, column := range view.Plan.Schema() {
			if column.Kind == feature.Number {
				u.features[column.Name] = values.Numbers[column.Index]
			}
		}
		users[string(user)] = u
		return nil
	}))
	return users
}

func (r *rig) wantTotals(generation string) {
	r.Helper()
	users := r.users(generation)
	if len(users) != len(r.totals) {
		r.Errorf("%d users, want %d", len(users), len(r.totals))
	}
	for user, want := range r.totals {
		if got := users[user].features; got["orders"] != want[0] || math.Abs(got["spend"]-want[1]) > 1e-9*want[1] {
			r.Fatalf("%s has %v, want %v", user, got, want)
		}
	}
}

// settle waits, and then checks promises 1 and 4, the sizes, and that every segment cited was announced.
func (r *rig) settle() map[string][]changelog.Message {
	r.Helper()
	r.wait()
	r.wantTotals("")
	users, changes, sizes, announced := r.users(""), r.changes(), map[string]int64{}, map[string]bool{}
	for _, record := range r.read(topology.ModelsTopic(r.name)) {
		announced[string(record.Key)] = true
	}
	for user, messages := range changes {
		last := messages[len(messages)-1]
		for _, m := range messages {
			if m.Version > last.Version || m.To != nil && !announced[m.Segmentation+"/"+*m.To] {
				r.Fatalf("%s: %+v is above the last version, %d, or cites an unannounced segment", user, m, last.Version)
			}
		}
		u, exists := users[user]
		if exists != (last.ID != "") || exists && (u.version != last.Version || !maps.Equal(u.segments, last.Segments)) {
			r.Fatalf("%s: the topic ends with %+v, and Redis holds %+v", user, last, u)
		}
	}
	for user, u := range users {
		for segmentation, id := range u.segments {
			if sizes[segmentation+"/"+id]++; changes[user] == nil {
				r.Fatalf("%s was never published", user)
			}
		}
	}
	for _, segmentation := range r.status().Segmentations {
		for _, segment := range segmentation.Segments {
			if want := sizes[segmentation.Name+"/"+segment.ID.String()]; segment.Size != want {
				r.Errorf("%s %v has size %d, want %d", segmentation.Name, segment.ID, segment.Size, want)
			}
		}
	}
	return changes
}

// keys lists the pipeline's keys that contain part.
func (r *rig) keys(part string) (keys []string) {
	var mutex sync.Mutex
	list := func(ctx context.Context, node redis.Cmdable) error {
		found, err := node.Keys(ctx, state.KeyPattern(r.name)+part+"*").Result()
		mutex.Lock()
		defer mutex.Unlock()
		keys = append(keys, found...)
		return err
	}
	if cluster, ok := r.redis.(*redis.ClusterClient); ok {
		r.ok(cluster.ForEachMaster(r.ctx, func(ctx context.Context, node *redis.Client) error { return list(ctx, node) }))
	} else {
		r.ok(list(r.ctx, r.redis))
	}
	return keys
}

func (r *rig) deleteKeys(keys []string) {
	var err error
	for _, key := range keys {
		err = errors.Join(err, r.redis.Del(r.ctx, key).Err())
	}
	r.ok(err)
}

// committed reads a group's offsets.
func (r *rig) committed(group string) (map[kafka.Partition]int64, error) {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group = group
	response, err := request.RequestWith(r.ctx, r.client)
	if err != nil {
		return nil, err
	}
	offsets := map[kafka.Partition]int64{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			offsets[kafka.Partition{Topic: topic.Topic, Index: int(p.Partition)}] = p.Offset
		}
	}
	return offsets, nil
}
