package main

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
)

// killAfter is how long Shoal works on the backlog before it is killed.
const killAfter = 8 * time.Second

// recovery kills Shoal under full load, and reports the longest that a shard took from its next claim until its
// rows were current. The answers must still be right.
func (b *bench) recovery(ctx context.Context, w *workload) (result, error) {
	r, err := b.start(ctx, w, "shoal", w.topic, b.newName())
	if err != nil {
		return nil, err
	}
	time.Sleep(killAfter)
	r.stop()
	r, err = b.start(ctx, w, "shoal-killed", w.topic, r.name)
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	if err := b.shoal(r.ctx, r, "wait"); err != nil {
		return nil, err
	}
	if _, err := b.passMarkers(r, w, result{}); err != nil {
		return nil, err
	}
	r.stop()
	figures := result{}
	for line := range strings.Lines(r.log.String()) {
		var entry struct {
			Msg  string
			Took string
		}
		if json.Unmarshal([]byte(line), &entry) != nil || entry.Msg != "redid unwritten rows" {
			continue
		}
		took, err := time.ParseDuration(entry.Took)
		if err != nil {
			return nil, err
		}
		figures["shards redone"]++
		figures["s from claim to current"] = max(figures["s from claim to current"], took.Seconds())
	}
	if len(figures) == 0 {
		return nil, errors.New("nothing was left to redo; give the workload more events")
	}
	return figures, nil
}
