package e2e_test

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"shoal/pipeline/kafka"
)

// watched is a `shoal run` whose log, HTTP and end a test can follow.
type watched struct {
	rig              *rig
	address, logFile string
	process          *os.Process
	exited           chan struct{}
}

func (r *rig) freeAddress() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.ok(err)
	defer listener.Close()
	return listener.Addr().String()
}

func (r *rig) watch(flags ...string) *watched {
	w := &watched{rig: r, address: r.freeAddress(), logFile: filepath.Join(r.TempDir(), "log")}
	log, err := os.Create(w.logFile)
	r.ok(err)
	defer log.Close()
	cmd := r.command(binary, append([]string{"run", "--listen", w.address}, flags...)...)
	cmd.Stderr = log
	r.ok(cmd.Start())
	w.process, w.exited = cmd.Process, make(chan struct{})
	go func() {
		_ = cmd.Wait() // tests judge by the log
		close(w.exited)
	}()
	r.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Process.Signal(syscall.SIGCONT) // a test may fail while it has the process paused
		<-w.exited
		if r.Failed() {
			r.Log(w.log())
		}
	})
	return w
}

func (w *watched) log() string {
	text, err := os.ReadFile(w.logFile)
	w.rig.ok(err)
	return string(text)
}

// get returns 0 while nothing listens.
func (w *watched) get(path string) (status int, body string) {
	response, err := http.Get("http://" + w.address + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	w.rig.ok(err)
	return response.StatusCode, string(text)
}

func (w *watched) answers(path string, want int) bool {
	status, _ := w.get(path)
	return status == want
}

func (w *watched) wantRunning() {
	w.rig.Helper()
	select {
	case <-w.exited:
		w.rig.Fatal("the process has stopped")
	default:
	}
}

// wantStop waits for the process to end by itself, with all the phrases in its log.
func (w *watched) wantStop(phrases ...string) {
	w.rig.Helper()
	<-w.exited
	w.rig.wantPhrases(w.log(), phrases...)
}

func (r *rig) wantPhrases(text string, phrases ...string) {
	r.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.Fatalf("%q is not in:\n%s", phrase, text)
		}
	}
}

// failing runs a command that must fail, and returns all that it printed.
func (r *rig) failing(args ...string) string {
	r.Helper()
	out, err := r.command(binary, args...).CombinedOutput()
	if err == nil {
		r.Fatalf("%v succeeded:\n%s", args, out)
	}
	return string(out)
}

func (r *rig) cluster() *kafka.Client {
	client, err := kafka.New(kafka.Config{Brokers: r.env.Brokers})
	r.ok(err)
	r.Cleanup(client.Close)
	return client
}

func (r *rig) createSource(partitions int) {
	r.ok(r.cluster().CreateTopic(r.ctx, kafka.TopicSpec{Name: r.name, Partitions: partitions}))
}

// produce writes one record to the source topic, whether or not the spec can read it.
func (r *rig) produce(value string) {
	batch := kafka.Batch{Partition: kafka.Partition{Topic: r.name}, Messages: []kafka.Message{{Value: []byte(value)}}}
	r.ok(r.cluster().Produce(r.ctx, []kafka.Batch{batch}))
}
