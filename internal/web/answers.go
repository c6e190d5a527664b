package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"shoal/internal/spec"
	"shoal/pipeline/query"
	"shoal/stages/affinity"
	"shoal/stages/assign"
	"shoal/stages/describe"
	"shoal/stages/feature"
	"shoal/state"
)

const defaultPage, largestPage = 1000, 10_000

type pipelineList struct {
	Pipelines []string `json:"pipelines"`
}

func status(c call) (*query.Status, error) { return c.view.Status(c.ctx) }

func user(c call) (*query.User, error) { return c.view.User(c.ctx, c.PathValue("user")) }

func report(c call) (*describe.Report, error) {
	r, err := c.view.Report(c.ctx)
	if r == nil && err == nil {
		err = problemf(http.StatusNotFound, "there is no report yet; the first comes with the first fit, once events have arrived")
	}
	return r, err
}

func offers(c call) (*describe.Offers, error) {
	r, err := report(c)
	if err != nil {
		return nil, err
	}
	if r.Offers == nil {
		return nil, problemf(http.StatusNotFound, "the report has no offers; they need `report.offers` in the spec, and purchases")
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
	name := cmp.Or(c.URL.Query().Get("span"), state.Spans[0].Name)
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
		if names = append(names, s.Name); s.Name == c.PathValue("segmentation") {
			return s, nil
		}
	}
	return nil, unknown("segmentation", c.PathValue("segmentation"), names)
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
	id, err := assign.ParseID(c.PathValue("segment"))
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
	return c.view.Members(c.ctx, s.Name, id, c.URL.Query().Get("cursor"), limit)
}

// shows returns the path's affinity segmentation and its model, if that has the path's show.
func (c call) shows() (*spec.Segmentation, *affinity.Model, error) {
	s, err := c.segmentation()
	if err != nil {
		return nil, nil, err
	}
	part := c.view.Set().Model(s.Name).Part("")
	switch {
	case s.Method != spec.MethodAffinity:
		return nil, nil, problemf(http.StatusNotFound, "%s has no shows, as its method is %s and not affinity", s.Name, s.Method)
	case part == nil || part.Affinity == nil:
		return nil, nil, problemf(http.StatusNotFound, "%s has no model yet; it needs ads that ran on several shows", s.Name)
	}
	if _, known := part.Affinity.Find(c.PathValue("show")); !known {
		return nil, nil, unknown("show", c.PathValue("show"), part.Affinity.Names())
	}
	return s, part.Affinity, nil
}

type similarAnswer struct {
	Show       string               `json:"show"`
	Neighbours []affinity.Neighbour `json:"neighbours"`
}

func similar(c call) (*similarAnswer, error) {
	_, model, err := c.shows()
	if err != nil {
		return nil, err
	}
	show := c.PathValue("show")
	return &similarAnswer{show, append([]affinity.Neighbour{}, model.Neighbours(show)...)}, nil
}

type predictionAnswer struct {
	Ad   string `json:"ad"`
	Show string `json:"show"`
	affinity.Prediction
}

func predict(c call) (*predictionAnswer, error) {
	s, model, err := c.shows()
	if err != nil {
		return nil, err
	}
	a := &predictionAnswer{Ad: c.PathValue("ad"), Show: c.PathValue("show")}
	ad, err := c.view.User(c.ctx, a.Ad)
	if err != nil {
		return nil, err
	}
	column, ok := c.view.Plan.Schema().Find(s.Features[0])
	if !ok || column.Kind != feature.Vector || len(ad.Values.Vectors[column.Index]) == 0 {
		return nil, problemf(http.StatusNotFound, "ad %q has run on no show, so there is nothing to predict from", a.Ad)
	}
	a.Prediction, _ = model.Predict(ad.Values.Vectors[column.Index], a.Show)
	return a, nil
}
