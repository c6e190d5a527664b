package describe

import (
	"slices"

	"shoal/stages/affinity"
	"shoal/stages/assign"
)

// Affinity describes which shows are alike, and how well that predicts.
type Affinity struct {
	Options affinity.Options `json:"options"`
	Ads     int              `json:"ads"`
	// Known counts the model's shows, and LeftOut those beyond its limit.
	Known   int `json:"known"`
	LeftOut int `json:"left_out,omitempty"`
	// Method is the default prediction: the best in HeldOut.
	Method  affinity.Method   `json:"method"`
	HeldOut *affinity.HeldOut `json:"held_out,omitempty"`
	// Shows are those with the most ads, by name.
	Shows []Show         `json:"shows"`
	Table affinity.Table `json:"table"`
}

// Show is one show with its neighbours. Its Segment changes when they do.
type Show struct {
	Name       string               `json:"name"`
	Segment    assign.ID            `json:"segment"`
	Ads        int                  `json:"ads"`
	Mean       Number               `json:"mean"`
	Neighbours []affinity.Neighbour `json:"neighbours"`
}

// affinity reads the five criteria with a show's neighbours as its segment.
func (d *describer) affinity(s *Segmentation, part *assign.Part) {
	m := part.Affinity
	a := &Affinity{Options: m.Options, Ads: m.Ads, Known: len(m.Shows), LeftOut: m.LeftOut, Method: m.Method, HeldOut: m.HeldOut, Table: m.Table}
	for _, i := range largest(indexes(len(m.Shows)), maxShows, func(i int) int { return m.Shows[i].Ads }) {
		show := &m.Shows[i]
		a.Shows = append(a.Shows, Show{show.Name, part.IDs[i], show.Ads, Number(show.Mean), append([]affinity.Neighbour{}, m.Neighbours(show.Name)...)})
	}

	var near, all, separation average
	for i := range m.Shows {
		pairs, count := m.Shows[i].Pairs, m.Options.Neighbours
		var own average
		for _, pair := range first(pairs, count) {
			own.add(Number(pair.Distance), 1)
		}
		if _, inTable := slices.BinarySearch(m.Table.Shows, m.Shows[i].Name); inTable {
			near.add(own.mean(), 1)
		}
		if s.Users += int64(min(len(pairs), 1)); len(pairs) > count {
			separation.add(Number(pairs[count].Distance)/own.mean(), 1)
		}
	}
	for i, row := range m.Table.Cells {
		for _, cell := range first(row, i) {
			if int(cell.Shared) >= m.Options.MinShared {
				all.add(Number(cell.Distance), 1)
			}
		}
	}
	s.Affinity, s.Criteria = a, &Criteria{
		Understandability{ratio(s.Users, int64(len(m.Shows)))}, Homogeneity{ratio(near.mean(), all.mean())},
		Independence{undefined, undefined, separation.mean(), undefined},
		Stability{Previous: undefined, Moved: undefined, Resample: undefined},
		Actionability{undefined, undefined, undefined, undefined},
	}
	if h := m.HeldOut; h != nil {
		s.Criteria.Stability.Resample = Number(h.Agreement)
		s.Criteria.Actionability.TopLift = ratio(min(h.AdMean.RMSE, h.ShowMean.RMSE), min(h.Nearest.RMSE, h.Corrected.RMSE, h.Blended.RMSE))
	}
	if d.Previous != nil && d.Previous.shows[s.Name] != nil {
		likeness, stability := m.Compare(d.Previous.shows[s.Name]), &s.Criteria.Stability
		if stability.Compared = likeness.Shows; likeness.Shows > 0 {
			stability.Previous, stability.Moved = Number(likeness.Agreement), ratio(likeness.Changed, likeness.Shows)
		}
	}
}
