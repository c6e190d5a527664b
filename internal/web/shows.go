package web

import (
	"net/http"

	"shoal/internal/spec"
	"shoal/stages/affinity"
	"shoal/stages/feature"
)

// shows returns the path's affinity segmentation and its model, if that has the path's show.
func (c call) shows() (*spec.Segmentation, *affinity.Model, error) {
	s, err := c.segmentation()
	if err != nil {
		return nil, nil, err
	}
	part := c.view.Set().Model(s.Name).Part("")
	switch {
	case s.Method != spec.MethodAffinity:
		return nil, nil, problemf(http.StatusNotFound,
			"%s has no shows, as its method is %s and not affinity", s.Name, s.Method)
	case part == nil || part.Affinity == nil:
		return nil, nil, problemf(http.StatusNotFound, "%s has no model yet; it needs ads that ran on several shows", s.Name)
	}
	if _, known := part.Affinity.Find(c.path("show")); !known {
		return nil, nil, unknown("show", c.path("show"), part.Affinity.Names())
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
	show := c.path("show")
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
	a := &predictionAnswer{Ad: c.path("ad"), Show: c.path("show")}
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
