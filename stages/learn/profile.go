package learn

import (
	"math"

	"shoal/stages/feature"
	"shoal/stages/method"
	"shoal/stages/prepare"
)

// averages accumulates each segment's mean of each column. A value that is never added counts as 0, and NaN not at all.
type averages struct {
	width   int
	sizes   []int
	sums    []float64
	missing map[int]int
}

func newAverages(segments, width int) *averages {
	return &averages{
		width:   width,
		sizes:   make([]int, segments),
		sums:    make([]float64, segments*width),
		missing: map[int]int{},
	}
}

func (a *averages) add(segment, column int, x float64) {
	const largest = 1e300 // A sample's sum must not overflow.
	at := segment*a.width + column
	switch {
	case math.IsNaN(x):
		a.missing[at]++
	case math.Abs(x) > largest:
		a.sums[at] += math.Copysign(largest, x)
	default:
		a.sums[at] += x
	}
}

// of returns nil for a segment with no members.
func (a *averages) of(segment int) []float64 {
	if a.sizes[segment] == 0 || a.width == 0 {
		return nil
	}
	means := make([]float64, a.width)
	for column := range means {
		at := segment*a.width + column
		if a.sums[at] != 0 {
			means[column] = method.Round(a.sums[at] / float64(a.sizes[segment]-a.missing[at]))
		}
	}
	return means
}

// profile is what names are made from: how each segment's members differ from the population.
type profile struct {
	sizes   []int
	typical [][]float64
	// aspects are the space's columns, and then each vector's total unless only direction counts.
	aspects []aspect
	// standing is indexed by segment, then aspect: the members' mean less the population's, in standard deviations.
	standing [][]float64
}

// aspect is something that a name can mention: a number, a vector's total, or one key of a vector or text.
type aspect struct {
	name  string
	field *prepare.Field
	key   string
	isKey bool
}

// profileSample is the most users that a profile looks at for each segment.
const profileSample = 5000

func newProfile(v *method.View, labels []int32, k int) *profile {
	p := &profile{sizes: make([]int, k)}
	totalOf := p.listAspects(v.Space)
	width := len(p.aspects)
	originals := newAverages(k, len(totalOf))
	scaled := newAverages(k, width)
	squares := newAverages(k, width)
	totals := make([]float64, width)
	for _, c := range labels {
		p.sizes[c]++
	}
	seen := make([]int, k)
	for i, label := range labels {
		c, values := int(label), &v.Users[i].Values
		seen[c]++
		if (seen[c]-1)%(p.sizes[c]/profileSample+1) != 0 {
			continue
		}
		originals.sizes[c]++
		v.Encoder.Originals(values, func(column int, x float64) { originals.add(c, column, x) })
		row := v.Encoder.Columns(values)
		if v.Space.Unit {
			row.Normalize()
		}
		for e, cell := range row.Value {
			column, x := row.Column(e), float64(cell)
			scaled.sums[c*width+column] += x
			squares.sums[c*width+column] += x * x
			totals[totalOf[column]] += x
		}
		for a := len(totalOf); a < width; a++ {
			scaled.sums[c*width+a] += totals[a]
			squares.sums[c*width+a] += totals[a] * totals[a]
			totals[a] = 0
		}
	}
	for c := range k {
		p.typical = append(p.typical, originals.of(c))
	}
	p.standardise(scaled.sums, squares.sums, originals.sizes, len(labels))
	return p
}

// listAspects returns, for each column, the aspect that totals it. Columns in no total get 0, which no total is.
func (p *profile) listAspects(space *prepare.Space) (totalOf []int) {
	var totals []aspect
	for i := range space.Fields {
		f, total := &space.Fields[i], 0
		if f.Kind == feature.Vector && !space.Unit {
			total = space.ColumnCount() + len(totals)
			totals = append(totals, aspect{name: f.Feature, field: f})
		}
		for c := range f.Width() {
			a := aspect{name: f.ColumnName(c), field: f}
			if f.Kind != feature.Number {
				a.key, a.isKey = f.Keys[c], true
			}
			p.aspects = append(p.aspects, a)
			totalOf = append(totalOf, total)
		}
	}
	p.aspects = append(p.aspects, totals...)
	return totalOf
}

// standardise fills in standing. The keys of one feature share the largest of their deviations, so that
// a key stands out by how many members have it, and not by being rare.
func (p *profile) standardise(sums, squares []float64, counted []int, users int) {
	width := len(p.aspects)
	means := make([]float64, width)
	deviations := make([]float64, width)
	widest := map[*prepare.Field]float64{}
	for a := range p.aspects {
		square := 0.0
		for c, count := range counted {
			weight := float64(p.sizes[c]) / float64(max(users, 1)) / float64(max(count, 1))
			means[a] += weight * sums[c*width+a]
			square += weight * squares[c*width+a]
		}
		deviations[a] = math.Sqrt(max(square-means[a]*means[a], 0))
		if p.aspects[a].isKey {
			widest[p.aspects[a].field] = max(widest[p.aspects[a].field], deviations[a])
		}
	}
	for c, count := range counted {
		standing := make([]float64, width)
		for a, deviation := range deviations {
			if p.aspects[a].isKey {
				deviation = widest[p.aspects[a].field]
			}
			if deviation > 0 && count > 0 {
				standing[a] = (sums[c*width+a]/float64(count) - means[a]) / deviation
			}
		}
		p.standing = append(p.standing, standing)
	}
}
