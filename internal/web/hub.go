package web

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"sync/atomic"

	"shoal/pipeline/kafka"
)

const (
	mostListeners = 256
	// backlog is the events that a client may fall behind before it misses some.
	backlog = 8192
)

// changeSource is a pipeline's changes topic.
type changeSource interface {
	ChangesOffsets(ctx context.Context, fromStart bool) (map[kafka.Partition]int64, error)
	ReadChanges(ctx context.Context, from map[kafka.Partition]int64, visit func(*kafka.Record) error) error
}

// hub reads the changes topic once for all of a process's clients, and only while there are any.
// It reads as any consumer would, and waits for no client, so none can slow the pipeline or another.
type hub struct {
	ctx     context.Context
	source  changeSource
	mutex   sync.Mutex
	reading *reading
}

// reading is one spell of reading the topic. Its context's cause says why it ended.
type reading struct {
	ctx       context.Context
	end       context.CancelCauseFunc
	listeners map[*listener]bool
}

// listener is one client's queue of events, each ready to send.
type listener struct {
	reading *reading
	events  chan []byte
	skipped atomic.Int64
}

// join returns a listener that is offered every change published from now on.
func (h *hub) join(ctx context.Context) (*listener, error) {
	from, err := h.source.ChangesOffsets(ctx, false) // outside the lock, which a reading needs for each record
	if err != nil {
		return nil, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.reading == nil || h.reading.ctx.Err() != nil {
		r := &reading{listeners: map[*listener]bool{}}
		r.ctx, r.end = context.WithCancelCause(h.ctx)
		h.reading = r
		go func() {
			r.end(h.source.ReadChanges(r.ctx, from, func(record *kafka.Record) error { return h.offer(r, record) }))
		}()
	}
	if len(h.reading.listeners) == mostListeners {
		return nil, problemf(http.StatusServiceUnavailable,
			"this process already streams to %d clients; ask another, or read the changes topic", mostListeners)
	}
	l := &listener{reading: h.reading, events: make(chan []byte, backlog)}
	l.reading.listeners[l] = true
	return l, nil
}

func (h *hub) leave(l *listener) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(l.reading.listeners, l)
	if len(l.reading.listeners) == 0 {
		l.reading.end(nil)
	}
}

func (h *hub) offer(r *reading, record *kafka.Record) error {
	var event []byte
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for l := range r.listeners {
		if len(l.events) == cap(l.events) {
			l.skipped.Add(1)
			continue
		}
		if event == nil {
			event = eventOf(record)
		}
		l.events <- event
	}
	return nil
}

// eventOf relies on a change being one line of JSON.
func eventOf(record *kafka.Record) []byte {
	if record.Value == nil {
		return namedEvent("erased", map[string]string{"user": string(record.Key)})
	}
	event := append(make([]byte, 0, len(record.Value)+8), "data: "...)
	return append(append(event, record.Value...), "\n\n"...)
}

func namedEvent(name string, value any) []byte {
	data, _ := json.Marshal(value) // texts and counts always marshal
	return []byte("event: " + name + "\ndata: " + string(data) + "\n\n")
}
