package describe

import (
	"slices"

	"shoal/internal/num"
)

// Criteria sums up the five usefulness criteria. Figures of groups and segments are averaged by their sampled users.
type Criteria struct {
	Understandability Understandability `json:"understandability"`
	Homogeneity       Homogeneity       `json:"homogeneity"`
	Independence      Independence      `json:"independence"`
	Stability         Stability         `json:"stability"`
	Actionability     Actionability     `json:"actionability"`
}

// Understandability asks whether the segments can be put into words.
type Understandability struct {
	// Described is the share of users whose segment StandsOut.
	Described Number `json:"described"`
}

// Homogeneity asks whether a segment's members are alike.
type Homogeneity struct {
	// Spread is the groups': 0 if members are identical, and 1 if they differ as much as anyone.
	Spread Number `json:"spread"`
}

// Independence asks whether the segments differ from one another.
type Independence struct {
	Silhouette    Number `json:"silhouette"`
	DaviesBouldin Number `json:"davies_bouldin"`
	// Separation and Overlap are those of each segment with its nearest.
	Separation Number `json:"separation"`
	Overlap    Number `json:"overlap"`
}

// Stability asks whether the segments last.
type Stability struct {
	// Previous is the adjusted Rand index against the previous report, and Moved the share who changed
	// segment, both over the Compared users who were sampled and had a segment both times.
	Previous Number `json:"previous"`
	Moved    Number `json:"moved"`
	Compared int    `json:"compared"`
	Resample Number `json:"resample"`
}

// Actionability asks whether the segments are worth treating differently.
type Actionability struct {
	// Smallest and Largest are shares of the users, among segments that have any.
	Smallest Number `json:"smallest"`
	Largest  Number `json:"largest"`
	// ValueLift is the highest among the segments, and TopLift the mean of each segment's best item's or offer's.
	ValueLift Number `json:"value_lift"`
	TopLift   Number `json:"top_lift"`
}

// average is a weighted mean of the figures that are defined.
type average struct{ sum, weight Number }

func (a *average) add(x Number, weight int) {
	if x.Defined() {
		a.sum += x * Number(weight)
		a.weight += Number(weight)
	}
}

func (a *average) mean() Number { return ratio(a.sum, a.weight) }

// greater returns the greater of two figures, or the one that is defined.
func greater(a, b Number) Number {
	if !a.Defined() || b > a {
		return b
	}
	return a
}

func lesser(a, b Number) Number { return -greater(-a, -b) }

// addCriteria judges a segmentation and, under `split_by`, each of its groups alone.
func (d *describer) addCriteria(s *Segmentation, segments []*Segment) {
	s.Criteria = criteriaOf(s.Groups, segments, d.stability(s, segments))
	if s.SplitBy == "" {
		return
	}
	for _, g := range s.Groups {
		own := g.withOwnShares(segments)
		g.Criteria = criteriaOf([]*Group{g}, own, d.stability(s, own))
	}
}

// withOwnShares returns copies of the group's segments, with shares and lifts that are of the group.
func (g *Group) withOwnShares(all []*Segment) []*Segment {
	own := slices.DeleteFunc(slices.Clone(all), func(s *Segment) bool { return s.Group != g.Value })
	var worth Number
	for _, s := range own {
		if s.Detail != nil && s.Detail.Value != nil {
			worth += s.Detail.Value.Share
		}
	}
	for i := range own {
		s := *own[i]
		s.Share = ratio(s.Users, g.Users)
		if s.Detail != nil && s.Detail.Value != nil {
			detail := *s.Detail
			share := ratio(detail.Value.Share, max(worth, 0))
			detail.Value = &Value{Mean: detail.Value.Mean, Share: share, Lift: share / ratio(s.Sampled, g.Sampled)}
			s.Detail = &detail
		}
		own[i] = &s
	}
	return own
}

func criteriaOf(groups []*Group, segments []*Segment, stability Stability) *Criteria {
	var spread, silhouette, daviesBouldin, resample, described, separation, shared, topLift average
	for _, g := range groups {
		spread.add(g.Spread, g.Sampled)
		silhouette.add(g.Silhouette, g.Sampled)
		daviesBouldin.add(g.DaviesBouldin, g.Sampled)
		resample.add(g.Resample, g.Sampled)
	}
	action := Actionability{undefined, undefined, undefined, undefined}
	for _, g := range segments {
		if g.Users > 0 {
			action.Smallest = lesser(action.Smallest, g.Share)
			action.Largest = greater(action.Largest, g.Share)
		}
		detail := g.Detail
		if detail == nil {
			continue
		}
		described.add(Number(num.Indicator(detail.StandsOut)), g.Sampled)
		topLift.add(detail.topLift(), g.Sampled)
		if detail.Nearest != nil && !g.Noise {
			separation.add(detail.Nearest.Separation, g.Sampled)
			shared.add(detail.Nearest.Overlap, g.Sampled)
		}
		if detail.Value != nil {
			action.ValueLift = greater(action.ValueLift, detail.Value.Lift)
		}
	}
	stability.Resample = resample.mean()
	action.TopLift = topLift.mean()
	return &Criteria{
		Understandability{described.mean()}, Homogeneity{spread.mean()},
		Independence{silhouette.mean(), daviesBouldin.mean(), separation.mean(), shared.mean()}, stability, action,
	}
}

func (d *Detail) topLift() Number {
	best := undefined
	for _, items := range d.Items {
		if len(items.Top) > 0 {
			best = greater(best, items.Top[0].Lift)
		}
	}
	if len(d.Offers) > 0 {
		best = greater(best, d.Offers[0].Lift)
	}
	return best
}
