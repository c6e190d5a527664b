package describe

import (
	"math"
)

// Summary is a feature's distribution in original units, over the users who have a value.
type Summary struct {
	// Missing is the share of users with no value.
	Missing Number `json:"missing"`
	Mean    Number `json:"mean"`
	// SD is the standard deviation, with divisor n.
	SD Number `json:"sd"`
	// The quartiles interpolate linearly (Hyndman and Fan, 1996, definition 7).
	Min    Number `json:"min"`
	Q1     Number `json:"q1"`
	Median Number `json:"median"`
	Q3     Number `json:"q3"`
	Max    Number `json:"max"`
}

// Feature describes one number among all of a group's users.
type Feature struct {
	// Name is a feature's, or `vector[key]` for one entry, or `len(vector)` for the number of entries.
	Name string `json:"name"`
	// Profile is true if the feature describes the segments without shaping them.
	Profile bool `json:"profile,omitempty"`
	Summary
	// Explained is the share of the variance of its ranks that lies between segments.
	Explained Number `json:"explained"`
}

// Trait describes one number within a segment, against its group.
type Trait struct {
	Name string `json:"name"`
	Summary
	Level Level `json:"level"`
	// Percentile is the members' mean place among the group's users, from 0 to 1; tied users share their mean place.
	Percentile Number `json:"percentile"`
	// Gap is the Kolmogorov-Smirnov distance between the segment's distribution and the group's.
	Gap Number `json:"gap"`
	// SDRatio and IQRRatio are the homogeneity check: the segment's spread divided by the group's.
	SDRatio  Number `json:"sd_ratio"`
	IQRRatio Number `json:"iqr_ratio"`
}

// Level says in words where a segment lies on a feature.
type Level string

// The levels. Medium is bunched in the middle, whereas Average is spread like everyone.
const (
	Low        Level = "LOW"
	MediumLow  Level = "MEDIUM LOW"
	Medium     Level = "MEDIUM"
	MediumHigh Level = "MEDIUM HIGH"
	High       Level = "HIGH"
	Average    Level = "AVERAGE"
	Missing    Level = "MISSING"
)

// column is one number for each user of a cohort, NaN where missing.
type column struct {
	name    string
	profile bool
	values  []float64
}

// summariser works out every segment's Trait from one sort of a column.
type summariser struct {
	*cohort
	sorted, spare []ranked
	all           []float64
	bySegment     [][]float64
}

func newSummariser(c *cohort) *summariser {
	s := &summariser{cohort: c, sorted: make([]ranked, 0, len(c.users)), all: make([]float64, 0, len(c.users))}
	for _, members := range c.members {
		s.bySegment = append(s.bySegment, make([]float64, 0, len(members)))
	}
	return s
}

type ranked struct {
	key   uint64
	label int32
}

// ordered maps a number to an integer with the same order, and unordered maps it back.
func ordered(x float64) uint64 {
	bits := math.Float64bits(x + 0) // adding zero turns −0 into 0
	return bits ^ (uint64(int64(bits)>>63) | 1<<63)
}

func unordered(key uint64) float64 {
	return math.Float64frombits(key ^ (uint64(int64(^key)>>63) | 1<<63))
}

// sort is a radix sort, which is several times faster here than comparing.
func (s *summariser) sort(values []float64) {
	s.sorted = s.sorted[:0]
	var counts [8][256]int32
	for i, x := range values {
		if !math.IsNaN(x) {
			key := ordered(x)
			s.sorted = append(s.sorted, ranked{key, s.labels[i]})
			for digit := range counts {
				counts[digit][byte(key>>(8*digit))]++
			}
		}
	}
	s.spare = append(s.spare[:0], s.sorted...)
	for digit := range counts {
		next, shift := &counts[digit], 8*digit
		if len(s.sorted) == 0 || int(next[byte(s.sorted[0].key>>shift)]) == len(s.sorted) {
			continue
		}
		start := int32(0)
		for b, count := range next {
			next[b], start = start, start+count
		}
		for _, r := range s.sorted {
			b := byte(r.key >> shift)
			s.spare[next[b]] = r
			next[b]++
		}
		s.sorted, s.spare = s.spare, s.sorted
	}
}

// places is what one segment's values add up to among the group's.
type places struct {
	seen     int
	sum, gap float64
}

func (s *summariser) summarise(c column) (Feature, []Trait) {
	s.sort(c.values)
	s.all = s.all[:0]
	for label := range s.bySegment {
		s.bySegment[label] = s.bySegment[label][:0]
	}
	for _, r := range s.sorted {
		x := unordered(r.key)
		s.all, s.bySegment[r.label] = append(s.all, x), append(s.bySegment[r.label], x)
	}

	// Between a segment's values only the group's distribution climbs, so the greatest
	// gap is just before or just after a run of ties that holds one of its members.
	n, segments := float64(len(s.sorted)), make([]places, len(s.members))
	var lowest, highest, variance float64
	for start, end := 0, 0; start < len(s.sorted); start = end {
		for end < len(s.sorted) && s.sorted[end].key == s.sorted[start].key {
			end++
		}
		below, through := float64(start)/n, float64(end)/n
		place := (below + through) / 2
		if highest = place; start == 0 {
			lowest = place
		}
		variance += (through - below) * (place - 0.5) * (place - 0.5)
		for _, r := range s.sorted[start:end] {
			p, size := &segments[r.label], float64(len(s.bySegment[r.label]))
			p.gap = max(p.gap, below-float64(p.seen)/size, float64(p.seen+1)/size-through)
			p.seen, p.sum = p.seen+1, p.sum+place
		}
	}

	whole := Feature{Name: c.name, Profile: c.profile, Summary: summaryOf(s.all, len(s.labels))}
	traits, between := make([]Trait, len(segments)), 0.0
	for label, p := range segments {
		t := Trait{Name: c.name, Summary: summaryOf(s.bySegment[label], len(s.members[label])), Level: Missing, Percentile: undefined, Gap: undefined}
		t.SDRatio, t.IQRRatio = ratio(t.SD, whole.SD), ratio(t.Q3-t.Q1, whole.Q3-whole.Q1)
		if p.seen > 0 {
			place := p.sum / float64(p.seen)
			t.Percentile, t.Gap, t.Level = Number(place), Number(p.gap), levelOf(place, lowest, highest, p.gap, p.seen)
			between += float64(p.seen) / n * (place - 0.5) * (place - 0.5)
		}
		traits[label] = t
	}
	whole.Explained = ratio(between, variance)
	return whole, traits
}

// levelOf cuts the places into fifths, after stretching each half so that the lowest value is at 0 and the
// highest at 1. Otherwise a segment of non-users could not be LOW on a service that most people never use.
func levelOf(place, lowest, highest, gap float64, users int) Level {
	// 1.36/√n is the Kolmogorov-Smirnov test at 5%. The bounds stop size alone from deciding.
	if gap < max(0.1, min(1.36/math.Sqrt(float64(users)), 0.3)) {
		return Average
	}
	reach := highest - 0.5
	if place < 0.5 {
		reach = 0.5 - lowest
	}
	fifth := int(5 * (0.5 + (place-0.5)/reach/2))
	return [...]Level{Low, MediumLow, Medium, MediumHigh, High}[max(0, min(fifth, 4))]
}

func summaryOf(sorted []float64, users int) Summary {
	missing := ratio(users-len(sorted), users)
	if len(sorted) == 0 {
		return Summary{missing, undefined, undefined, undefined, undefined, undefined, undefined, undefined}
	}
	// Working from the median keeps a constant's deviation at exactly zero.
	n, median := float64(len(sorted)), quantile(sorted, 0.5)
	var sum, squares float64
	for _, x := range sorted {
		gap := x - float64(median)
		sum += gap
		squares += gap * gap
	}
	return Summary{
		Missing: missing, Mean: median + Number(sum/n), SD: Number(math.Sqrt(max(squares-sum*sum/n, 0) / n)),
		Min: Number(sorted[0]), Q1: quantile(sorted, 0.25), Median: median, Q3: quantile(sorted, 0.75), Max: Number(sorted[len(sorted)-1]),
	}
}

func quantile(sorted []float64, p float64) Number {
	at := p * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return Number(low + (high-low)*(at-math.Floor(at)))
}
