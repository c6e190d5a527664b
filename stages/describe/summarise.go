package describe

import (
	"math"

	"shoal/internal/num"
	"shoal/stages/prepare"
)

// column is one number for each user of a cohort, NaN where missing.
type column struct {
	name    string
	title   string
	profile bool
	values  []float64
	// scale is how the model prepares the values, or nil if it does not.
	scale *prepare.Scale
}

// places is what one segment's values add up to among the group's. A place runs from 0 to 1.
type places struct {
	seen int
	sum  float64
	// gap is the Kolmogorov-Smirnov distance from the group.
	gap float64
}

// ranking is a column in order, for the group and for each segment.
type ranking struct {
	all       []float64
	bySegment [][]float64
	places    []places
	// lowest and highest are the places of the least and the greatest value, and variance is that of all places.
	lowest, highest, variance float64
}

func (c *cohort) rank(values []float64) *ranking {
	sorted := make([]num.Tagged[int32], 0, len(values))
	for i, x := range values {
		if !math.IsNaN(x) {
			sorted = append(sorted, num.Tagged[int32]{Tag: c.labels[i], Value: x + 0}) // adding zero turns −0 into 0
		}
	}
	num.SortTagged(sorted)
	r := &ranking{all: make([]float64, len(sorted)), places: make([]places, len(c.members))}
	for _, members := range c.members {
		r.bySegment = append(r.bySegment, make([]float64, 0, len(members)))
	}
	for i, item := range sorted {
		r.all[i] = item.Value
		r.bySegment[item.Tag] = append(r.bySegment[item.Tag], item.Value)
	}

	// Between a segment's values only the group's distribution climbs, so the greatest
	// gap is just before or just after a run of ties that holds one of its members.
	n := float64(len(sorted))
	for start, end := 0, 0; start < len(sorted); start = end {
		for end < len(sorted) && sorted[end].Value == sorted[start].Value {
			end++
		}
		below, through := float64(start)/n, float64(end)/n
		place := (below + through) / 2
		if start == 0 {
			r.lowest = place
		}
		r.highest = place
		r.variance += (through - below) * (place - 0.5) * (place - 0.5)
		for _, item := range sorted[start:end] {
			p := &r.places[item.Tag]
			size := float64(len(r.bySegment[item.Tag]))
			p.gap = max(p.gap, below-float64(p.seen)/size, float64(p.seen+1)/size-through)
			p.seen++
			p.sum += place
		}
	}
	return r
}

// summariseColumn works out the group's Feature and every segment's Trait from one sort.
func (c *cohort) summariseColumn(col column) (Feature, []Trait) {
	r := c.rank(col.values)
	whole := Feature{Name: col.name, Title: col.title, Profile: col.profile, Summary: summaryOf(r.all, len(c.labels))}
	traits := make([]Trait, len(r.places))
	between := 0.0
	for label, p := range r.places {
		t := Trait{Name: col.name, Summary: summaryOf(r.bySegment[label], len(c.members[label]))}
		t.SDRatio = ratio(t.SD, whole.SD)
		t.IQRRatio = ratio(t.Q3-t.Q1, whole.Q3-whole.Q1)
		t.Percentile, t.Gap = undefined, undefined
		if p.seen > 0 {
			place := p.sum / float64(p.seen)
			t.Percentile, t.Gap = Number(place), Number(p.gap)
			between += float64(p.seen) / float64(len(r.all)) * (place - 0.5) * (place - 0.5)
		}
		t.Level, t.Figure = r.judge(label, &t, &whole)
		traits[label] = t
	}
	whole.Explained = ratio(between, r.variance)
	return whole, traits
}

// judge returns a segment's level, and a figure that bears it out.
func (r *ranking) judge(label int, t *Trait, whole *Feature) (Level, Figure) {
	if t.Missing > 0.5 {
		return Missing, Figure{StatisticMissing, t.Missing, whole.Missing}
	}
	medians := Figure{StatisticMedian, t.Median, whole.Median}
	level := r.level(r.places[label])
	if level == Average || level == Medium {
		return level, medians
	}
	// Ties often make the medians equal, and a long tail can turn the means the other way.
	figures := []Figure{medians}
	if t.Median == whole.Median {
		members, median := r.bySegment[label], float64(whole.Median)
		figures = []Figure{
			{StatisticMean, t.Mean, whole.Mean},
			{StatisticAbove, shareAbove(members, median), shareAbove(r.all, median)},
		}
	}
	for _, f := range figures {
		if f.Here != f.Group && (f.Here > f.Group) == (t.Percentile > 0.5) {
			return level, f
		}
	}
	return Medium, medians
}

func shareAbove(sorted []float64, x float64) Number {
	return ratio(len(sorted)-num.Bin(sorted, x), len(sorted))
}

// level cuts the places into fifths, after stretching each half so that the lowest value is at 0 and the
// highest at 1. Otherwise a segment of non-users could not be LOW on a service that most people never use.
func (r *ranking) level(p places) Level {
	// 1.36/√n is the Kolmogorov-Smirnov test at 5%. The bounds stop size alone from deciding.
	if p.gap < num.Clamp(1.36/math.Sqrt(float64(p.seen)), 0.1, 0.3) {
		return Average
	}
	place := p.sum / float64(p.seen)
	reach := r.highest - 0.5
	if place < 0.5 {
		reach = 0.5 - r.lowest
	}
	fifth := int(5 * (0.5 + (place-0.5)/reach/2))
	return [...]Level{Low, MediumLow, Medium, MediumHigh, High}[max(0, min(fifth, 4))]
}

func summaryOf(sorted []float64, users int) Summary {
	missing := ratio(users-len(sorted), users)
	if len(sorted) == 0 {
		return Summary{missing, undefined, undefined, undefined, undefined, undefined, undefined, undefined}
	}
	moments := num.MomentsOf(sorted)
	return Summary{
		Missing: missing,
		Mean:    Number(moments.Mean),
		SD:      Number(moments.Deviation()),
		Min:     Number(sorted[0]),
		Q1:      Number(num.Quantile(sorted, 0.25)),
		Median:  Number(num.Quantile(sorted, 0.5)),
		Q3:      Number(num.Quantile(sorted, 0.75)),
		Max:     Number(sorted[len(sorted)-1]),
	}
}
