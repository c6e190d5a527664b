package main

import (
	"context"
	"strings"
	"time"
)

// commands times those that act on a running pipeline, in the order of a backfill.
func (b *bench) commands(ctx context.Context, w *workload) (result, error) {
	r, err := b.start(ctx, w, "shoal-commands", w.topic, b.newName())
	if err != nil {
		return nil, err
	}
	defer b.clean(ctx, r)
	next, err := w.source()
	if err != nil {
		return nil, err
	}
	user, _ := next()
	figures := result{}
	for _, line := range []string{
		"wait", "status", "user " + string(user), "dead-letters", "export --out " + b.path(r.name),
		"replay --generation again", "diff --generation again", "promote --generation again",
		"drop --generation g1", "forget " + string(user),
	} {
		args, began := strings.Fields(line), time.Now()
		if err := b.shoal(r.ctx, r, args...); err != nil {
			return nil, err
		}
		figures["s to "+args[0]] = time.Since(began).Seconds()
	}
	return figures, nil
}
