package web

import (
	"context"
	"net/http"

	"github.com/klauspost/compress/gzhttp"

	"shoal/internal/dashboard"
	"shoal/internal/remedy"
	"shoal/pipeline/query"
)

// api answers for some pipelines.
type api struct {
	names     []string
	pipelines map[string]*served
}

// served is a pipeline with what its clients share.
type served struct {
	query   *query.Reader
	changes *hub
	diffs   diffs
	hinter  query.Hinter
}

// NewHandler returns what Serve serves. Its event streams end with ctx.
func NewHandler(ctx context.Context, config Config, access Access) http.Handler {
	a := &api{pipelines: map[string]*served{}}
	for _, p := range config.Pipelines {
		a.names = append(a.names, p.Name())
		a.pipelines[p.Name()] = &served{
			query:   p.Query,
			changes: &hub{ctx: ctx, source: p.Query},
			diffs:   diffs{turn: make(chan struct{}, 1)},
			hinter:  query.Hinter{Registry: p.Registry, Remap: remedy.Remap},
		}
	}
	mux, routes := http.NewServeMux(), a.routes()
	for _, r := range routes {
		mux.Handle("GET "+r.path, access.guard(readers, r.handler))
	}
	for path, handler := range config.Open {
		mux.Handle("GET "+path, access.guard(anyone, handler))
	}
	for path, handler := range config.Private {
		mux.Handle("GET "+path, access.guard(readers, handler))
	}
	mux.Handle("GET /{$}", access.guard(visitors, gzhttp.GzipHandler(dashboard.Handler())))
	mux.Handle("GET /openapi.json", access.guard(visitors, openAPI(routes)))
	mux.Handle("/", access.guard(visitors, http.HandlerFunc(unrouted)))
	return mux
}

func unrouted(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		writeError(w, problemf(http.StatusMethodNotAllowed, "the API is read-only; use GET"))
		return
	}
	writeError(w, problemf(http.StatusNotFound, "there is nothing at %q; /openapi.json lists the paths", r.URL.Path))
}
