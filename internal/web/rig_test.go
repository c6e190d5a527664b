package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"shoal/internal/connect"
	"shoal/internal/send"
	"shoal/internal/spec"
	"shoal/internal/testenv"
	"shoal/internal/web"
	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
)

const shopSpec = `
name: NAME
shards: 3
sources:
  orders: {topic: NAME-orders, user: user, time: at, fields: {amount: number, title: text}}
features:
  orders: {op: count}
  spend: {op: sum, of: amount}
  titles: {op: count, by: title}
segmentations:
  value: {method: kmeans, features: [spend], profile: [titles], k: 3, scale: none}
`

// markup would show if any text were ever read as HTML, or could end the script that holds a report.
const markup = `</script><img src=x onerror="alert(1)"><!--`

// oddUsers are all in the segment of the small spenders.
var oddUsers = []string{markup, "a/b?c#d%e f", "/", "naïve ☃", "constructor"}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		ok(t, err)
		return value
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

// shop is a pipeline whose API is served through a handle of its own, as by another process.
type shop struct {
	*pipeline.Pipeline
	t        *testing.T
	env      testenv.Env
	spec     *spec.Spec
	producer *send.Producer
	config   web.Config
	url      string // of the server
	api      string // of the pipeline
}

func newShop(t *testing.T) *shop {
	env, name, ctx := testenv.Servers(t), testenv.Name(t), t.Context()
	cluster := must(kafka.New(kafka.Config{Brokers: env.Brokers}))(t)
	t.Cleanup(cluster.Close)
	redis := must(connect.Redis{URL: env.Redis, Cluster: env.RedisCluster, Sentinel: env.RedisSentinel}.Open(ctx))(t)
	t.Cleanup(func() { _ = redis.Close() })
	s := &shop{
		Pipeline: pipeline.Open(name, cluster, redis, zap.NewNop()),
		t:        t,
		env:      env,
		producer: must(send.NewProducer(ctx, cluster, 1))(t),
		spec:     must(spec.Parse("shop.yaml", []byte(strings.ReplaceAll(shopSpec, "NAME", name)), nil))(t),
		config: web.Config{
			Pipelines: []*pipeline.Pipeline{pipeline.Open(name, cluster, redis, zap.NewNop())},
			Log:       zap.NewNop(),
		},
	}
	ok(t, s.producer.Open(ctx, name+"-orders"))
	s.url = s.listen(web.Access{}).URL
	s.api = s.url + "/v1/pipelines/" + name
	return s
}

// listen serves on loopback, whichever rules access asks for.
func (s *shop) listen(access web.Access) *httptest.Server {
	server := httptest.NewServer(web.NewHandler(s.t.Context(), s.config, access))
	s.t.Cleanup(server.Close)
	return server
}

// amend adds a line to the spec, and returns its text.
func (s *shop) amend(line string) string {
	text := strings.ReplaceAll(shopSpec, "NAME", s.Name()) + line + "\n"
	s.spec = must(spec.Parse("shop.yaml", []byte(text), nil))(s.t)
	return text
}

func (s *shop) start() {
	background(s.t, func(ctx context.Context) error { return s.Serve(ctx, s.spec, pipeline.Options{}) })
}

func background(t *testing.T, run func(context.Context) error) {
	done := make(chan error, 1)
	go func() { done <- run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func (s *shop) order(user, title string, amount int) {
	order := map[string]any{"user": user, "at": "2024-05-01T12:00:00Z", "amount": amount, "title": title}
	value := must(json.Marshal(order))(s.t)
	ok(s.t, s.producer.Add(s.t.Context(), s.Name()+"-orders", nil, value))
}

// stock gives user i the spend 10, 100 or 200 by i mod 3, and adds the odd users.
func (s *shop) stock(users int) {
	for i := range users {
		s.order(fmt.Sprint("u", i), []string{markup, "tea", "cake"}[i%3], []int{10, 100, 200}[i%3])
	}
	for _, user := range oddUsers {
		s.order(user, markup, 10)
	}
	s.settle()
}

func (s *shop) settle() {
	ok(s.t, s.producer.Flush(s.t.Context()))
	ok(s.t, s.Admin.Wait(s.t.Context(), ""))
}

// candidate builds generation `next`, in which spend counts only the larger orders.
func (s *shop) candidate() {
	text := strings.NewReplacer("NAME", s.Name(), "of: amount}", "of: amount, where: amount > 50}").Replace(shopSpec)
	next := must(spec.Parse("next.yaml", []byte(text), nil))(s.t)
	ok(s.t, s.Admin.StartReplay(s.t.Context(), admin.Replay{Generation: "next", Spec: next}, nil))
	ok(s.t, s.Admin.Wait(s.t.Context(), "next"))
}

func fetch(t *testing.T, url string) (int, []byte) {
	t.Helper()
	response := must(http.Get(url))(t)
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))(t)
}

// get waits for a success, as a server's view of its pipeline may be a moment old.
func get[T any](t *testing.T, url string) (value T) {
	t.Helper()
	status, body := fetch(t, url)
	for tries := 0; status != http.StatusOK; tries++ {
		if tries == 10 {
			t.Fatalf("%s: %d %s", url, status, body)
		}
		time.Sleep(50 * time.Millisecond)
		status, body = fetch(t, url)
	}
	ok(t, json.Unmarshal(body, &value))
	return value
}
