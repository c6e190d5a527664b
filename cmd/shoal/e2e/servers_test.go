package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"shoal/internal/testenv"
)

// ownServers are a suite's own Kafka and Redis, on loopback, by their first ports.
type ownServers struct{ kafkaPort, redisPort int }

func (s ownServers) do(args ...string) (string, error) {
	cmd := exec.Command("../../../deploy/services.sh", args...)
	cmd.Env = append(os.Environ(), "SERVICES_DIR=",
		fmt.Sprint("SERVICES_KAFKA_PORT=", s.kafkaPort), fmt.Sprint("SERVICES_REDIS_PORT=", s.redisPort))
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("services.sh %v: %w\n%s", args, err, out)
	}
	return string(out), err
}

func (s ownServers) must(t testing.TB, args ...string) string {
	t.Helper()
	out, err := s.do(args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// start runs the servers until the test ends.
func (s ownServers) start(t testing.TB, options ...string) testenv.Env {
	s.must(t, append([]string{"start"}, options...)...)
	t.Cleanup(func() { s.must(t, "stop") })
	for _, match := range regexp.MustCompile(`export (\w+)=(.*)`).FindAllStringSubmatch(s.must(t, "env"), -1) {
		t.Setenv(match[1], strings.ReplaceAll(match[2], `\`, ""))
	}
	return testenv.Servers(t)
}

func (s ownServers) signal(t testing.TB, node string, signal syscall.Signal) {
	t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(s.must(t, "pid", node)))
	if err == nil {
		err = syscall.Kill(pid, signal)
	}
	if err != nil {
		t.Fatal(err)
	}
}
