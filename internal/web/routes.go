package web

import (
	"cmp"
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"shoal/stages/changelog"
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
	// query names the parameters, which openapi.go describes.
	query []string
	// timeLimit replaces answerTime.
	timeLimit  time.Duration
	compressed bool
	stream     bool
	answer     reflect.Type
	handler    http.Handler
}

func (a *api) routes() []route {
	return []route{
		{
			id:      "listPipelines",
			path:    "/v1/pipelines",
			summary: "The pipelines that this process serves",
			answer:  reflect.TypeFor[pipelineList](),
			handler: http.HandlerFunc(a.listPipelines),
		},
		answer(a, status, route{
			id:      "getStatus",
			path:    pipelinePath,
			summary: "Members, lag, clock, models and segment sizes",
		}),
		answer(a, users, route{
			id:         "getUsers",
			path:       pipelinePath + "/users",
			query:      []string{"id"},
			summary:    "Up to 1,000 users at once",
			compressed: true,
		}),
		answer(a, user, route{
			id:      "getUser",
			path:    pipelinePath + "/users/{user...}",
			summary: "A user's segments, features, reasons and best offers",
		}),
		answer(a, report, route{
			id:         "getReport",
			path:       pipelinePath + "/report",
			summary:    "The report of the last refit, as in report.json",
			compressed: true,
		}),
		answer(a, history, route{
			id:         "getHistory",
			path:       pipelinePath + "/history",
			query:      []string{"span"},
			summary:    "Users, events and segment sizes over time",
			compressed: true,
		}),
		answer(a, offers, route{
			id:      "getOffers",
			path:    pipelinePath + "/offers",
			summary: "The association rules from segments to products",
		}),
		answer(a, segmentation, route{
			id:         "getSegmentation",
			path:       segmentationPath,
			summary:    "A segmentation's segments now, and its part of the last report",
			compressed: true,
		}),
		answer(a, members, route{
			id:      "listMembers",
			path:    segmentationPath + "/segments/{segment}/members",
			query:   []string{"limit", "cursor"},
			summary: "A page of a segment's members",
		}),
		answer(a, similar, route{
			id:      "listSimilarShows",
			path:    segmentationPath + "/shows/{show}/similar",
			summary: "The shows most like one",
		}),
		answer(a, predict, route{
			id:      "predictAd",
			path:    segmentationPath + "/shows/{show}/predictions/{ad}",
			summary: "How an ad should fare on a show",
		}),
		answer(a, generation, route{
			id:      "getGeneration",
			path:    pipelinePath + "/generations/{generation}",
			summary: "The status of any generation",
		}),
		answer(a, diff, route{
			id:        "getDiff",
			path:      pipelinePath + "/generations/{generation}/diff",
			summary:   "How a generation differs from the live one",
			timeLimit: diffTime,
		}),
		{
			id:      "streamChanges",
			path:    pipelinePath + "/changes",
			query:   []string{"rate"},
			summary: "The changes topic from now on, as server-sent events",
			stream:  true,
			answer:  reflect.TypeFor[changelog.Message](),
			handler: http.HandlerFunc(a.stream),
		},
	}
}

func (a *api) listPipelines(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, pipelineList{a.names})
}

// answer completes a route whose answer is JSON.
func answer[T any](a *api, read func(call) (*T, error), r route) route {
	r.answer = reflect.TypeFor[T]()
	r.handler = http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), cmp.Or(r.timeLimit, answerTime))
		defer cancel()
		if r.timeLimit > 0 {
			allow(w, r.timeLimit+writeTime)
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
	if r.compressed {
		r.handler = gzhttp.GzipHandler(r.handler)
	}
	return r
}

// allow replaces the server's own deadline for writing.
func allow(w http.ResponseWriter, d time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d)) // a writer with no deadline needs none moved
}
