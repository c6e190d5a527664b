package web

import (
	"context"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"shoal/internal/dashboard"
	"shoal/internal/spec"
	"shoal/pipeline"
	"shoal/pipeline/query"
	"shoal/stages/fold"
)

const (
	answerTime = 5 * time.Second
	// diffTime is for the one answer that reads every user.
	diffTime = 2 * time.Minute

	pipelinePath     = "/v1/pipelines/{pipeline}"
	segmentationPath = pipelinePath + "/segmentations/{segmentation}"
)

// route is one path of the API. It is declared once, for both the server and the OpenAPI document.
type route struct {
	id, path, summary string
	query             []string
	answer            reflect.Type
	stream            bool
	handler           http.Handler
}

// api answers for some pipelines.
type api struct {
	names     []string
	pipelines map[string]*served
}

// served is a pipeline with what its clients share.
type served struct {
	*pipeline.Pipeline
	changes *hub
	diffs   diffs
}

// call is one request about the live generation of a pipeline.
type call struct {
	*http.Request
	ctx    context.Context
	served *served
	view   *query.View
}

// NewHandler returns what Serve serves. Its event streams end with ctx.
func NewHandler(ctx context.Context, config Config, access Access) http.Handler {
	a := &api{pipelines: map[string]*served{}}
	for _, p := range config.Pipelines {
		a.names = append(a.names, p.Name())
		a.pipelines[p.Name()] = &served{Pipeline: p, changes: &hub{ctx: ctx, source: p.Query}, diffs: diffs{turn: make(chan struct{}, 1)}}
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

func (a *api) routes() []route {
	return []route{
		{id: "listPipelines", path: "/v1/pipelines", summary: "The pipelines that this process serves", answer: reflect.TypeFor[pipelineList](),
			handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, pipelineList{a.names}) })},
		answer(a, answerTime, status, route{id: "getStatus", path: pipelinePath, summary: "Members, lag, clock, models and segment sizes"}),
		answer(a, answerTime, user, route{id: "getUser", path: pipelinePath + "/users/{user...}", summary: "A user's segments, features, reasons and best offers"}),
		compressed(answer(a, answerTime, report, route{id: "getReport", path: pipelinePath + "/report", summary: "The report of the last refit, as in report.json"})),
		compressed(answer(a, answerTime, history, route{id: "getHistory", path: pipelinePath + "/history", query: []string{"span"}, summary: "Users, events and segment sizes over time"})),
		answer(a, answerTime, offers, route{id: "getOffers", path: pipelinePath + "/offers", summary: "The association rules from segments to products"}),
		compressed(answer(a, answerTime, segmentation, route{id: "getSegmentation", path: segmentationPath, summary: "A segmentation's segments now, and its part of the last report"})),
		answer(a, answerTime, members, route{id: "listMembers", path: segmentationPath + "/segments/{segment}/members", query: []string{"limit", "cursor"}, summary: "A page of a segment's members"}),
		answer(a, answerTime, similar, route{id: "listSimilarShows", path: segmentationPath + "/shows/{show}/similar", summary: "The shows most like one"}),
		answer(a, answerTime, predict, route{id: "predictAd", path: segmentationPath + "/shows/{show}/predictions/{ad}", summary: "How an ad should fare on a show"}),
		answer(a, answerTime, generation, route{id: "getGeneration", path: pipelinePath + "/generations/{generation}", summary: "The status of any generation"}),
		answer(a, diffTime, diff, route{id: "getDiff", path: pipelinePath + "/generations/{generation}/diff", summary: "How a generation differs from the live one"}),
		{id: "streamChanges", path: pipelinePath + "/changes", query: []string{"rate"}, summary: "The changes topic from now on, as server-sent events",
			answer: reflect.TypeFor[fold.Message](), stream: true, handler: http.HandlerFunc(a.stream)},
	}
}

// answer completes a route whose answer is JSON.
func answer[T any](a *api, limit time.Duration, read func(call) (*T, error), r route) route {
	r.answer = reflect.TypeFor[T]()
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), limit)
		defer cancel()
		if limit > answerTime {
			allow(w, limit+writeTime)
		}
		var value *T
		c, err := a.open(ctx, request)
		if err == nil {
			value, err = read(c)
		}
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, value)
	})
	return r
}

// allow replaces the server's own deadline for writing.
func allow(w http.ResponseWriter, d time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d)) // a writer with no deadline needs none moved
}

func compressed(r route) route {
	r.handler = gzhttp.GzipHandler(r.handler)
	return r
}

func (a *api) open(ctx context.Context, r *http.Request) (c call, err error) {
	name := r.PathValue("pipeline")
	if c = (call{Request: r, ctx: ctx, served: a.pipelines[name]}); c.served == nil {
		return c, unknown("pipeline", name, a.names)
	}
	c.view, err = c.served.Query.Recent(ctx)
	return c, err
}

func unknown(kind, name string, valid []string) error {
	const longest = 200 // the search for a near name takes time in step with the length
	if len(name) > longest {
		name, valid = name[:longest]+"…", nil
	}
	return problemf(http.StatusNotFound, "unknown %s %q%s", kind, name, spec.Hint(name, valid))
}

// count reads a query parameter that is a whole number from 1 to most.
func (c call) count(name string, otherwise, most int) (int, error) {
	text := c.URL.Query().Get(name)
	if text == "" {
		return otherwise, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 || n > most {
		return 0, problemf(http.StatusBadRequest, "%s must be a whole number from 1 to %d, not %q", name, most, text)
	}
	return n, nil
}
