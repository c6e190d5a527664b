package describe

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"shoal/stages/feature"
)

func (d *describer) readValue() {
	name := d.options.Value
	if name == "" {
		return
	}
	c, ok := d.Schema.Find(name)
	if !ok || c.Kind != feature.Number {
		d.notef("no shares of value: %s is not one number for each user", name)
		return
	}
	d.report.Value, d.value = name, numbersOf(d.Users, c.Index)
}

// addValues gives each described segment its part of the value feature.
func (d *describer) addValues(v *division, segments []*Segment) {
	if d.value == nil {
		return
	}
	sums := make([]float64, len(segments))
	known := make([]float64, len(segments))
	users := 0
	for i, label := range v.labels {
		if label < 0 {
			continue
		}
		users++
		if !math.IsNaN(d.value[i]) {
			sums[label] += d.value[i]
			known[label]++
		}
	}
	// Dividing by a loss would give the greatest share to the segment that loses most.
	total := max(floats.Sum(sums), 0)
	if total == 0 && users > 0 {
		d.notef("%s: no shares of %s, as its total is not above zero", v.model.Segmentation, d.report.Value)
	}
	for label, g := range segments {
		if g.Detail == nil {
			continue
		}
		share := ratio(sums[label], total)
		g.Detail.Value = &Value{Mean: ratio(sums[label], known[label]), Share: share, Lift: share / ratio(g.Sampled, users)}
	}
}
