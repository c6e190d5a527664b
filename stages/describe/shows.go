package describe

import (
	"slices"

	"shoal/internal/num"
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
	a := &Affinity{
		Options: m.Options,
		Ads:     m.Ads,
		Known:   len(m.Shows),
		LeftOut: m.LeftOut,
		Method:  m.Method,
		HeldOut: m.HeldOut,
		Table:   m.Table,
	}
	for _, i := range largest(num.Sequence[int](len(m.Shows)), maxShows, func(i int) int { return m.Shows[i].Ads }) {
		show := &m.Shows[i]
		neighbours := append([]affinity.Neighbour{}, m.Neighbours(show.Name)...)
		a.Shows = append(a.Shows, Show{show.Name, part.IDs[i], show.Ads, Number(show.Mean), neighbours})
	}

	for i := range m.Shows {
		s.Users += int64(min(len(m.Shows[i].Pairs), 1))
	}
	spread, separation := closeness(m)
	s.Affinity, s.Criteria = a, &Criteria{
		Understandability{ratio(s.Users, int64(len(m.Shows)))}, Homogeneity{spread},
		Independence{undefined, undefined, separation, undefined},
		Stability{Previous: undefined, Moved: undefined, Resample: undefined},
		Actionability{undefined, undefined, undefined, undefined},
	}
	if h := m.HeldOut; h != nil {
		s.Criteria.Stability.Resample = Number(h.Agreement)
		best := min(h.Nearest.RMSE, h.Corrected.RMSE, h.Blended.RMSE)
		s.Criteria.Actionability.TopLift = ratio(min(h.AdMean.RMSE, h.ShowMean.RMSE), best)
	}
	if d.Previous != nil && d.Previous.shows[s.Name] != nil {
		likeness := m.Compare(d.Previous.shows[s.Name])
		stability := &s.Criteria.Stability
		stability.Compared = likeness.Shows
		if likeness.Shows > 0 {
			stability.Previous = Number(likeness.Agreement)
			stability.Moved = ratio(likeness.Changed, likeness.Shows)
		}
	}
}

// closeness works on the shows of the table. spread is the mean distance to neighbours over that between
// any two shows; separation is the mean distance to the nearest other show over that to neighbours.
func closeness(m *affinity.Model) (spread, separation Number) {
	var near, next, all average
	for i, row := range m.Table.Cells {
		neighbours := m.Neighbours(m.Table.Shows[i])
		nearestOther := undefined
		for _, n := range neighbours {
			near.add(Number(n.Distance), 1)
		}
		for j, cell := range row {
			if i == j || int(cell.Shared) < m.Options.MinShared {
				continue
			}
			all.add(Number(cell.Distance), 1)
			if !slices.ContainsFunc(neighbours, func(n affinity.Neighbour) bool { return n.Show == m.Table.Shows[j] }) {
				nearestOther = lesser(nearestOther, Number(cell.Distance))
			}
		}
		next.add(nearestOther, len(neighbours))
	}
	return ratio(near.mean(), all.mean()), ratio(next.mean(), near.mean())
}
