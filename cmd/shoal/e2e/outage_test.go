package e2e_test

import (
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"syscall"
	"testing"
)

// gate is an address of the broker's that hangs up on everyone until it is opened.
type gate struct {
	address string
	open    atomic.Bool
}

func (r *rig) newGate() *gate {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	r.Cleanup(func() { r.ok(listener.Close()) })
	g := &gate{address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go g.relay(client, r.env.Brokers[0])
		}
	}()
	return g
}

func (g *gate) relay(client net.Conn, address string) {
	defer client.Close()
	if !g.open.Load() {
		return
	}
	broker, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer broker.Close()
	go func() { _, _ = io.Copy(client, broker) }()
	_, _ = io.Copy(broker, client)
}

func TestProcessStartedWithoutKafkaServesLookupsAndJoinsLater(t *testing.T) {
	r := newRig(t, shop)
	want := r.fill(300)
	gate := r.newGate()
	r.wantPhrases(r.failing("run", "--brokers", gate.address), "cannot connect to Kafka") // it has nothing to serve

	old := r.watch()
	r.wantSettled(want)
	fresh := r.watch("--brokers", gate.address)
	lookup := "/v1/pipelines/" + r.name + "/users/u1"
	r.eventually("a lookup", func() bool {
		fresh.wantRunning()
		return fresh.answers(lookup, http.StatusOK)
	})
	_, reason := fresh.get("/readyz")
	r.wantPhrases(reason, "which another process reached")

	r.ok(old.process.Signal(syscall.SIGTERM))
	old.wantStop()
	r.eventually("readiness", func() bool { return fresh.answers("/readyz", http.StatusOK) })
	r.wantPhrases(fresh.log(), "until Kafka answers", gate.address)

	r.more(300, want)
	gate.open.Store(true)
	r.wantSettled(want)
	r.wantChangesToMatch("out")
}
