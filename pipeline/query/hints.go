package query

import (
	"context"
	"sync"
	"time"

	"shoal/internal/inspect"
	"shoal/stages/decode"
)

const (
	// hintsLast spares the source topics when status is polled.
	hintsLast   = 30 * time.Second
	hintsWithin = 3 * time.Second
)

// Hinter gives a status the hints that `check` would give about the latest records of the source topics.
type Hinter struct {
	// Registry may be nil.
	Registry decode.Registry
	Remap    inspect.Remap

	mutex       sync.Mutex
	fingerprint uint64
	until       time.Time
	hints       []string
}

// Status is View.Status with hints. A topic that cannot be sampled or decoded has none, as they are only advice.
func (h *Hinter) Status(ctx context.Context, v *View) (*Status, error) {
	status, err := v.Status(ctx)
	if err != nil {
		return nil, err
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if fingerprint := v.Plan.Fingerprint(); fingerprint != h.fingerprint || time.Now().After(h.until) {
		h.fingerprint = fingerprint
		h.refresh(ctx, v)
	}
	status.Hints = h.hints
	return status, nil
}

func (h *Hinter) refresh(ctx context.Context, v *View) {
	ctx, cancel := context.WithTimeout(ctx, hintsWithin)
	defer cancel()
	h.hints = nil
	s, records := v.Plan.Spec(), 0
	for _, topic := range inspect.Topics(s) {
		sample, err := Latest(ctx, v.kafka, topic)
		if err != nil {
			records += sampledRecords
			continue
		}
		records += len(sample.Records)
		if finding, _ := inspect.CheckTopic(s, sample, h.Registry, h.Remap); finding != nil {
			h.hints = append(h.hints, finding.Hints...)
		}
	}
	// A small sample costs little to take again, and is soon out of date.
	h.until = time.Now().Add(hintsLast * time.Duration(min(records, sampledRecords)) / sampledRecords)
}
