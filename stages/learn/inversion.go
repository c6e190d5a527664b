package learn

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/method"
	"shoal/stages/prepare"
)

const (
	// leaningDistance is how far from the population's mean, in its standard deviations, a cluster leans to one side.
	leaningDistance = 0.5
	// mainMarks is how many of a cluster's leanings make up its meaning at one time.
	mainMarks = 2
	// The sizes of the values of Segment.Leanings.
	leaning, mainMark = 1, 2
	// leaningSample is the most users that leanings are measured on.
	leaningSample = 20_000
)

// standing is how far a cluster's mean of a feature is from the population's, in standard deviations.
type standing struct {
	feature string
	z       float64
}

// leanings returns each segment's Leanings, from the members that a draft's view has for it.
func leanings(d *method.Draft) []map[string]int {
	sides := make([]map[string]int, len(d.Segments))
	for c, list := range standings(d) {
		slices.SortStableFunc(list, func(a, b standing) int { return cmp.Compare(math.Abs(b.z), math.Abs(a.z)) })
		if len(list) > 0 {
			sides[c] = map[string]int{}
		}
		for rank, s := range list {
			size := leaning
			if rank < mainMarks {
				size = mainMark
			}
			sides[c][s.feature] = size * cmp.Compare(s.z, 0)
		}
	}
	return sides
}

// standings lists, for each segment, the numbers in which it leans to one side.
func standings(d *method.Draft) [][]standing {
	numbers, indexOf := numberColumns(d.View.Space)
	members := make([]num.Moments, len(d.Segments)*len(numbers))
	for _, i := range num.Sample(len(d.Labels), leaningSample, 0) {
		row := d.View.Encoder.Columns(&d.View.Users[i].Values)
		for e, cell := range row.Value {
			if n, ok := indexOf[row.Column(e)]; ok {
				members[int(d.Labels[i])*len(numbers)+n].Add(float64(cell))
			}
		}
	}
	lists := make([][]standing, len(d.Segments))
	for n, name := range numbers {
		var all num.Moments
		for c := range d.Segments {
			all.Merge(members[c*len(numbers)+n])
		}
		for c := range d.Segments {
			own := members[c*len(numbers)+n]
			z := (own.Mean - all.Mean) / all.Deviation()
			if own.N > 0 && all.Deviation() > 0 && math.Abs(z) >= leaningDistance && !d.Segments[c].Noise {
				lists[c] = append(lists[c], standing{name, z})
			}
		}
	}
	return lists
}

// numberColumns returns the space's numeric features, and the index among them of each one's column.
func numberColumns(space *prepare.Space) (names []string, indexOf map[int]int) {
	indexOf = map[int]int{}
	column := 0
	for i := range space.Fields {
		field := &space.Fields[i]
		if field.Kind == feature.Number {
			indexOf[column], names = len(names), append(names, field.Feature)
		}
		column += field.Width()
	}
	return names, indexOf
}

func isMain(side int) bool { return side == mainMark || side == -mainMark }

// inverted reports whether a segment now leans against anything that was ever a main mark of its own.
func inverted(before, now map[string]int) bool {
	for name, side := range before {
		if isMain(side) && side*now[name] < 0 {
			return true
		}
	}
	return false
}

// remember adds a segment's earlier main marks to its leanings, so that a slow drift cannot invert it unseen.
func remember(before, now map[string]int) map[string]int {
	all := map[string]int{}
	maps.Copy(all, now)
	for name, side := range before {
		if isMain(side) {
			all[name] = side
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// renewInverted makes a new segment of each adjusted cluster whose meaning has inverted. Its id then ends,
// and its given name with it, so that no consumer is left believing the opposite of the truth.
func (r *revision) renewInverted(s *succession) {
	for i := 0; s.old != nil && i < len(s.next.Segments); i++ {
		segment := &s.next.Segments[i]
		if !segment.IsCluster() {
			continue
		}
		o := slices.IndexFunc(s.old.Segments, func(old assign.Segment) bool { return old.Key == segment.Key })
		if o >= 0 && inverted(s.old.Segments[o].Leanings, segment.Leanings) {
			segment.Key = method.ClusterKey(segment.Key, r.next.Number)
			segment.Name, segment.Named, segment.Traits = "", false, nil
			r.out.Adopted = true
		}
	}
}
