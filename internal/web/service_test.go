package web_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// service is a real `shoal run` for a shop, which keeps its address through a restart.
type service struct {
	t         *testing.T
	binary    string
	url       string
	variables []string
	process   *exec.Cmd
	log       bytes.Buffer
}

// newService builds the command. The line is added to the shop's spec.
func (s *shop) newService(line string) *service {
	t, address := s.t, quietAddress(s.t)
	v := &service{t: t, binary: filepath.Join(t.TempDir(), "shoal"), url: "http://" + address}
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", v.binary, "shoal/cmd/shoal").CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	v.variables = append(os.Environ(),
		"SHOAL_SPEC="+tempFile(t, "shop.yaml", s.amend(line)),
		"SHOAL_LISTEN="+address,
		"SHOAL_BROKERS="+strings.Join(s.env.Brokers, ","),
		"SHOAL_REDIS="+s.env.Redis,
		"SHOAL_REDIS_SENTINEL="+s.env.RedisSentinel,
		fmt.Sprint("SHOAL_REDIS_CLUSTER=", s.env.RedisCluster))
	t.Cleanup(func() {
		v.stop()
		if t.Failed() {
			t.Log(&v.log)
		}
	})
	return v
}

// quietAddress finds a free port below those that the system hands out, so that none takes it during a restart.
func quietAddress(t *testing.T) (address string) {
	eventually(t, "a port is free", func() bool {
		address = fmt.Sprint("127.0.0.1:", 12_000+rand.IntN(4000))
		listener, err := net.Listen("tcp", address)
		return err == nil && listener.Close() == nil
	})
	return address
}

func (v *service) start() {
	process := exec.Command(v.binary, "run")
	process.Env = v.variables
	process.Stderr = &v.log
	ok(v.t, process.Start())
	v.process = process
	eventually(v.t, "shoal run listens", func() bool {
		response, err := http.Get(v.url)
		return err == nil && response.Body.Close() == nil
	})
}

// stop wants the process to drain and exit with status 0.
func (v *service) stop() {
	if v.process == nil {
		return
	}
	_ = v.process.Process.Signal(syscall.SIGTERM) // Wait says why it has gone already
	if err := v.process.Wait(); err != nil {
		v.t.Errorf("shoal run: %v", err)
	}
	v.process = nil
}
