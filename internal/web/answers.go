package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/pipeline/query"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/state"
)

const defaultPage, largestPage = 1000, 10_000

type pipelineList struct {
	Pipelines []string `json:"pipelines"`
}

func status(c call) (*query.Status, error) { return c.served.hinter.Status(c.ctx, c.view) }

func user(c call) (*query.User, error) { return c.view.User(c.ctx, c.path("user")) }

// mostUsers bounds one lookup.
const mostUsers = 1000

func users(c call) (*query.Users, error) {
	// URL.Query would drop a malformed id without a word.
	parameters, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "cannot read the ids: %v; percent-encode each, and give at most %d",
			err, mostUsers)
	}
	ids := parameters["id"]
	if len(ids) == 0 || len(ids) > mostUsers {
		return nil, problemf(http.StatusBadRequest, "give from 1 to %d ids, as in ?id=A&id=B, not %d", mostUsers, len(ids))
	}
	return c.view.Users(c.ctx, ids)
}

func report(c call) (*describe.Report, error) {
	r, err := c.view.Report(c.ctx)
	if r == nil && err == nil {
		err = problemf(http.StatusNotFound,
			"there is no report yet; the first comes with the first fit, once events have arrived")
	}
	return r, err
}

func offers(c call) (*describe.Offers, error) {
	r, err := report(c)
	if err != nil {
		return nil, err
	}
	if r.Offers == nil {
		return nil, problemf(http.StatusNotFound,
			"the report has no offers; they need `report.offers` in the spec, and purchases")
	}
	return r.Offers, nil
}

type historyAnswer struct {
	Span    string         `json:"span"`
	Moments []state.Moment `json:"moments"`
}

func spanNames() (names []string) {
	for _, span := range state.Spans {
		names = append(names, span.Name)
	}
	return names
}

func history(c call) (*historyAnswer, error) {
	name := cmp.Or(c.parameter("span"), state.Spans[0].Name)
	i := slices.Index(spanNames(), name)
	if i < 0 {
		return nil, problemf(http.StatusBadRequest, "span must be one of %s, not %q", strings.Join(spanNames(), ", "), name)
	}
	moments, err := c.view.History(c.ctx, state.Spans[i])
	return &historyAnswer{name, moments}, err
}

// segmentation finds the one that the path names.
func (c call) segmentation() (*spec.Segmentation, error) {
	var names []string
	for _, s := range c.view.Generation.Spec.Segmentations {
		if s.Name == c.path("segmentation") {
			return s, nil
		}
		names = append(names, s.Name)
	}
	return nil, unknown("segmentation", c.path("segmentation"), names)
}

type segmentationAnswer struct {
	query.Segmentation
	Report *describe.Segmentation `json:"report"`
}

func segmentation(c call) (*segmentationAnswer, error) {
	s, err := c.segmentation()
	if err != nil {
		return nil, err
	}
	all, err := c.view.Segmentations(c.ctx)
	if err != nil {
		return nil, err
	}
	a := &segmentationAnswer{Segmentation: all[slices.Index(c.view.Generation.Spec.Segmentations, s)]}
	r, err := c.view.Report(c.ctx)
	if r != nil {
		a.Report = r.Segmentation(s.Name)
	}
	return a, err
}

func members(c call) (*query.MemberPage, error) {
	s, err := c.segmentation()
	if err != nil {
		return nil, err
	}
	id, err := assign.ParseID(c.path("segment"))
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "%v", err)
	}
	if c.view.Set().Model(s.Name).Segment(id) == nil {
		return nil, problemf(http.StatusNotFound, "%s has no segment %s now; it may have been retired", s.Name, id)
	}
	limit, err := c.count("limit", defaultPage, largestPage)
	if err != nil {
		return nil, err
	}
	return c.view.Members(c.ctx, s.Name, id, c.parameter("cursor"), limit)
}
