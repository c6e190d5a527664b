package web

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

const (
	// heartbeats is the seconds between the comments that keep proxies from closing a quiet stream.
	heartbeats  = 15
	highestRate = 1_000_000
)

func (a *api) stream(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), answerTime)
	defer cancel()
	c, err := a.open(ctx, r)
	if err != nil {
		writeError(w, err)
		return
	}
	c.served.changes.serve(w, c)
}

func (h *hub) serve(w http.ResponseWriter, c call) {
	var l *listener
	rate, err := c.count("rate", highestRate, highestRate)
	if err == nil {
		l, err = h.join(c.ctx)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	defer h.leave(l)
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	if c.request.Method == http.MethodGet {
		l.send(c.request.Context(), w, rate)
	}
}

// send writes up to rate events a second until the client goes, stops reading for writeTime, or the reading ends.
func (l *listener) send(client context.Context, w http.ResponseWriter, rate int) {
	seconds := time.NewTicker(time.Second)
	defer seconds.Stop()
	allow(w, writeTime)
	_, err := io.WriteString(w, "retry: 2000\n\n")
	var sent, elapsed int // events in this second, and seconds
	for err == nil {
		if len(l.events) == 0 && http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case event := <-l.events:
			sent++
			if sent > rate {
				l.skipped.Add(1)
			} else {
				_, err = w.Write(event)
			}
		case <-seconds.C:
			sent = 0
			elapsed++
			allow(w, writeTime)
			skipped := l.skipped.Swap(0)
			if skipped > 0 {
				_, err = w.Write(namedEvent("skipped", map[string]int64{"count": skipped}))
			} else if elapsed%heartbeats == 0 {
				_, err = io.WriteString(w, ":\n\n")
			}
		case <-l.reading.ctx.Done():
			cause := context.Cause(l.reading.ctx)
			if !errors.Is(cause, context.Canceled) {
				_, _ = w.Write(namedEvent("failed", problemOf(cause))) // the stream ends either way
			}
			return
		case <-client.Done():
			return
		}
	}
}
