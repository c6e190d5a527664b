package learn

import (
	"math"
	"slices"
	"sort"

	"shoal/internal/num"
	"shoal/stages/feature"
	"shoal/stages/method"
)

// claimSample is the most users that claims are checked against.
const claimSample = 25_000

// witness checks claims against the members' own values. It reads an aspect only when a claim needs it.
type witness struct {
	schema   feature.Schema
	unit     bool
	users    []feature.User
	labels   []int32
	segments int
	read     map[string]*sortedValues
}

func newWitness(v *method.View, labels []int32, segments int, schema feature.Schema) *witness {
	sample := num.Sample(len(labels), claimSample, 0)
	return &witness{
		schema:   schema,
		unit:     v.Space.Unit,
		users:    num.Pick(v.Users, sample),
		labels:   num.Pick(labels, sample),
		segments: segments,
		read:     map[string]*sortedValues{},
	}
}

// sortedValues holds one aspect of everyone and of each segment's members. Long ago is +Inf, and gaps are counted.
type sortedValues struct {
	all     []float64
	members [][]float64
	gaps    []int
}

func (w *witness) values(a aspect) *sortedValues {
	known := w.read[a.name]
	if known != nil {
		return known
	}
	v := &sortedValues{members: make([][]float64, w.segments), gaps: make([]int, w.segments)}
	column, _ := w.schema.Find(a.field.Feature)
	tagged := make([]num.Tagged[int32], 0, len(w.users))
	for i, label := range w.labels {
		x := w.valueOf(&w.users[i].Values, column, a)
		if math.IsNaN(x) {
			v.gaps[label]++
		} else {
			tagged = append(tagged, num.Tagged[int32]{Tag: label, Value: x})
		}
	}
	num.SortTagged(tagged)
	for _, t := range tagged {
		v.all = append(v.all, t.Value)
		v.members[t.Tag] = append(v.members[t.Tag], t.Value)
	}
	w.read[a.name] = v
	return v
}

// valueOf gives a vector's key as its share of the vector where only direction counts.
func (w *witness) valueOf(user *feature.Values, column feature.Column, a aspect) float64 {
	switch column.Kind {
	case feature.Number:
		x := user.Numbers[column.Index]
		if math.IsNaN(x) && a.field.LongAgo {
			return math.Inf(1)
		}
		return x
	case feature.Text:
		return num.Indicator(user.Texts[column.Index] == a.key)
	}
	part, whole := partOf(user.Vectors[column.Index], a.key)
	switch {
	case !a.isKey:
		return whole
	case w.unit && part != 0:
		return part / whole
	}
	return part
}

// partOf returns the sum of the given keys' entries, and that of all.
func partOf(vector []feature.Entry, keys ...string) (part, whole float64) {
	for _, entry := range vector {
		whole += entry.Value
		if slices.Contains(keys, entry.Key) {
			part += entry.Value
		}
	}
	return part, whole
}

// isFlag reports whether every value is 0 or 1.
func (v *sortedValues) isFlag() bool {
	return !slices.ContainsFunc(v.all, func(x float64) bool { return x != 0 && x != 1 })
}

// medianWithout returns the median of the users who are not among the members.
func (v *sortedValues) medianWithout(members []float64) float64 {
	others := len(v.all) - len(members)
	at := sort.Search(len(v.all)-1, func(i int) bool {
		return 2*(num.Bin(v.all, v.all[i])-num.Bin(members, v.all[i])) >= others
	})
	return v.all[at]
}

// rankedAt is a quantile that does not interpolate, since values may be infinite.
func rankedAt(sorted []float64, p float64) float64 {
	return sorted[int(math.Round(p*float64(len(sorted)-1)))]
}

func shareBelow(sorted []float64, x float64) float64 {
	return float64(sort.SearchFloat64s(sorted, x)) / float64(len(sorted))
}

func shareAbove(sorted []float64, x float64) float64 {
	return float64(len(sorted)-num.Bin(sorted, x)) / float64(len(sorted))
}

func shareWithin(sorted []float64, low, high float64) float64 {
	return 1 - shareBelow(sorted, low) - shareAbove(sorted, high)
}
