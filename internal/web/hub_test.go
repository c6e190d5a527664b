package web

import (
	"context"
	"errors"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"shoal/internal/testenv"
	"shoal/pipeline/kafka"
)

// script is a changes topic that a test writes to. Closing it fails the reading.
type script chan *kafka.Record

func (script) ChangesOffsets(context.Context, bool) (map[kafka.Partition]int64, error) {
	return nil, nil
}

func (s script) ReadChanges(ctx context.Context, _ map[kafka.Partition]int64, visit func(*kafka.Record) error) error {
	for {
		select {
		case record, open := <-s:
			if !open {
				return errors.New("the topic is gone")
			}
			_ = visit(record)
		case <-ctx.Done():
			return nil
		}
	}
}

// client reads nothing until awake is closed.
type client struct {
	*httptest.ResponseRecorder
	awake chan struct{}
}

func (c client) Write(data []byte) (int, error) {
	<-c.awake
	return c.ResponseRecorder.Write(data)
}

func TestASlowClientHoldsUpNobodyAndIsToldWhatItMissed(t *testing.T) {
	testenv.Bubble(t, func(t *testing.T) {
		topic, awake := make(script), make(chan struct{})
		h := &hub{ctx: t.Context(), source: topic}
		quick, sampler, slow := httptest.NewRecorder(), httptest.NewRecorder(), client{httptest.NewRecorder(), awake}
		request := func(query string) call {
			return call{request: httptest.NewRequest("GET", "/"+query, nil), ctx: t.Context()}
		}
		go h.serve(quick, request(""))
		go h.serve(sampler, request("?rate=5"))
		go h.serve(slow, request(""))

		const changes = 2 * backlog
		for range changes {
			synctest.Wait()
			topic <- &kafka.Record{Value: []byte("{}")} // this would deadlock if the hub waited for the slow client
		}
		synctest.Wait()
		close(awake)
		time.Sleep(1500 * time.Millisecond)
		close(topic)
		synctest.Wait()

		for name, c := range map[string]struct {
			body     io.Reader
			received int
		}{"quick": {quick.Body, changes}, "sampler": {sampler.Body, 5}, "slow": {slow.Body, backlog + 1}} {
			body, _ := io.ReadAll(c.body)
			text := string(body)
			told := strings.Contains(text, string(namedEvent("skipped", map[string]int{"count": changes - c.received})))
			got := strings.Count(text, "data: {}\n")
			if got != c.received || told != (got < changes) || !strings.Contains(text, "the topic is gone") {
				t.Errorf("%s got %d changes, want %d; it ends %q", name, got, c.received, text[max(0, len(text)-200):])
			}
		}
	})
}

func TestClientsAreLimitedAndTheLastEndsTheReading(t *testing.T) {
	h := &hub{ctx: t.Context(), source: make(script)}
	var all []*listener
	for {
		l, err := h.join(t.Context())
		if err != nil {
			break
		}
		all = append(all, l)
	}
	if len(all) != mostListeners {
		t.Fatalf("%d clients joined", len(all))
	}
	for _, l := range all {
		if l.reading.ctx.Err() != nil {
			t.Fatal("the reading ended while it had clients")
		}
		h.leave(l)
	}
	if next, err := h.join(t.Context()); all[0].reading.ctx.Err() == nil || err != nil || next.reading.ctx.Err() != nil {
		t.Fatalf("the reading did not end and start again: %v", err)
	}
}
