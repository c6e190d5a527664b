// Package testenv gives tests their servers, names and sample data.
package testenv

import (
	"crypto/rand"
	"os"
	"path/filepath"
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
	return shared(t, "data", name)
}

// Case returns the path of a sample export in ../shared/cases. Its absence is treated as in Data.
func Case(t testing.TB, name string) string {
	t.Helper()
	return shared(t, "cases", name)
}

func shared(t testing.TB, folder, name string) string {
	t.Helper()
	path := filepath.Join(Checkout, "..", "shared", folder, name)
	if _, err := os.Stat(path); err != nil {
		if os.Getenv("CI") == "true" {
			t.Fatalf("sample data is missing: %v", err)
		}
		t.Skipf("sample data is missing: %v", err)
	}
	return path
}

// Checkout is the folder that holds go.mod. It is found before any test can change the working directory.
var Checkout = findCheckout()

func findCheckout() string {
	folder, _ := os.Getwd()
	for folder != filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			break
		}
		folder = filepath.Dir(folder)
	}
	return folder
}
