// Package testenv gives tests their servers, names and sample data.
package testenv

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"shoal/internal/sandbox"
)

// Env says where a test's servers are.
type Env struct {
	Brokers []string
	Redis   string           // a URL
	Real    bool             // Apache Kafka and Redis, shared with other tests
	Sandbox *sandbox.Sandbox // nil when Real

	// The values for --redis-sentinel and --redis-cluster.
	RedisSentinel string
	RedisCluster  bool
}

// Servers returns the servers named by SHOAL_TEST_BROKERS and SHOAL_TEST_REDIS,
// or else a new sandbox that lasts as long as the test.
func Servers(t testing.TB) Env {
	t.Helper()
	brokers, redis := os.Getenv("SHOAL_TEST_BROKERS"), os.Getenv("SHOAL_TEST_REDIS")
	if (brokers == "") != (redis == "") {
		t.Fatal("set both SHOAL_TEST_BROKERS and SHOAL_TEST_REDIS, or neither")
	}
	if brokers != "" {
		return Env{
			Brokers: strings.Split(brokers, ","), Redis: redis, Real: true,
			RedisSentinel: os.Getenv("SHOAL_TEST_REDIS_SENTINEL"), RedisCluster: os.Getenv("SHOAL_TEST_REDIS_CLUSTER") == "true",
		}
	}
	s, err := sandbox.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return Env{Brokers: s.Brokers, Redis: s.Redis, Sandbox: s}
}

// Name returns a new name, fit for a pipeline, topic or group, that no other test or run has used.
func Name(t testing.TB) string {
	t.Helper()
	return "t" + strings.ToLower(rand.Text()[:12])
}

// Data returns the path of a public data set in ../shared/data, beside the checkout.
// Without it the test is skipped, or fails when CI=true.
func Data(t testing.TB, name string) string {
	t.Helper()
	_, source, _, _ := runtime.Caller(0)
	path := filepath.Join(filepath.Dir(source), "..", "..", "..", "shared", "data", name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("sample data is missing: %v", err)
		}
		t.Skipf("sample data is missing: %v", err)
	}
	return path
}
