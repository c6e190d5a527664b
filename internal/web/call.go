package web

import (
	"context"
	"net/http"
	"strconv"

	"shoal/internal/spec"
	"shoal/pipeline/query"
)

// call is one request about the live generation of a pipeline.
type call struct {
	request *http.Request
	ctx     context.Context
	served  *served
	view    *query.View
}

func (a *api) open(ctx context.Context, r *http.Request) (c call, err error) {
	name := r.PathValue("pipeline")
	c = call{request: r, ctx: ctx, served: a.pipelines[name]}
	if c.served == nil {
		return c, unknown("pipeline", name, a.names)
	}
	c.view, err = c.served.query.Recent(ctx)
	return c, err
}

// path returns a named part of the path, and parameter one of the query.
func (c call) path(name string) string      { return c.request.PathValue(name) }
func (c call) parameter(name string) string { return c.request.URL.Query().Get(name) }

func unknown(kind, name string, valid []string) error {
	const longest = 200 // the search for a near name takes time in step with the length
	if len(name) > longest {
		name = name[:longest] + "…"
		valid = nil
	}
	return problemf(http.StatusNotFound, "unknown %s %q%s", kind, name, spec.Hint(name, valid))
}

// count reads a query parameter that is a whole number from 1 to most.
func (c call) count(name string, otherwise, most int) (int, error) {
	text := c.parameter(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, problemf(http.StatusBadRequest, "%s must be a whole number from 1 to %d, not %q", name, most, text)
	}
	return n, nil
}
