package web

import (
	"maps"
	"net/http"
	"slices"
	"time"

	"shoal/pipeline/query"
	"shoal/stages/compare"
)

// generation opens the one that the path names.
func (c call) generation() (*query.View, error) {
	name, known := c.path("generation"), c.view.Catalog.Generations
	if known[name] == nil {
		return nil, unknown("generation", name, slices.Sorted(maps.Keys(known)))
	}
	return c.served.query.View(c.ctx, name)
}

func generation(c call) (*query.Status, error) {
	view, err := c.generation()
	if err != nil {
		return nil, err
	}
	return view.Status(c.ctx)
}

// diffKept is how long a diff is given again instead of being made afresh.
const diffKept = 10 * time.Second

// diffs lets a pipeline's clients make one diff at a time and share it, as each reads every user twice.
type diffs struct {
	turn chan struct{}
	of   [2]string // the catalog's revision, and the generation
	made time.Time
	last *compare.Diff
}

func diff(c call) (*compare.Diff, error) {
	other, err := c.generation()
	if err != nil {
		return nil, err
	}
	if other.Generation.Name == c.view.Generation.Name {
		return nil, problemf(http.StatusBadRequest,
			"generation %s is the live one; name another to compare with it", other.Generation.Name)
	}
	d, of := &c.served.diffs, [2]string{c.view.Catalog.Revision, other.Generation.Name}
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-c.ctx.Done():
	}
	if c.ctx.Err() == nil && (d.of != of || time.Since(d.made) > diffKept) {
		var made *compare.Diff
		made, err = c.view.Diff(c.ctx, other)
		if err == nil {
			d.of = of
			d.made = time.Now()
			d.last = made
		}
	}
	if c.ctx.Err() != nil {
		return nil, problemf(http.StatusGatewayTimeout, "the diff takes over %v; use `shoal diff`", diffTime)
	}
	return d.last, err
}
