package affinity

import (
	"cmp"
	"slices"

	"shoal/stages/feature"
)

// Method is a way to predict an ad's value on a show.
type Method string

// The methods. All fall back on the baseline when the ad ran on none of the show's kept pairs.
const (
	// Nearest is the ad's mean on the nearest shows where it ran.
	Nearest Method = "nearest"
	// Corrected first adds each of those shows' mean offset, as Slope One does (Lemire and Maclachlan, 2005).
	Corrected Method = "corrected"
	// Blended pulls Corrected towards the baseline, the more so the fewer shows it rests on.
	Blended Method = "blended"
)

// damping is the weight, in cells, that pulls the baseline's show and ad effects towards none.
const damping = 3

// Estimates are an ad's value on a show by each method.
type Estimates struct {
	Nearest   float64 `json:"nearest"`
	Corrected float64 `json:"corrected"`
	Blended   float64 `json:"blended"`
	// Baseline is the show's damped mean, plus the damped mean by which the ad beats the shows where it ran.
	Baseline float64 `json:"baseline"`
}

func (e Estimates) by(method Method) float64 {
	switch method {
	case Nearest:
		return e.Nearest
	case Corrected:
		return e.Corrected
	default:
		return e.Blended
	}
}

// Prediction is how an ad should fare on a show. It never uses the ad's own value there.
type Prediction struct {
	// Value is the estimate of the model's Method.
	Value  float64 `json:"value"`
	Method Method  `json:"method"`
	Estimates
	// Observed is set if the ad has run on the show.
	Observed *float64 `json:"observed,omitempty"`
	// From lists the shows that the prediction rests on.
	From []Evidence `json:"from"`
}

// Evidence is a show like the one asked about, and the ad's value on it.
type Evidence struct {
	Neighbour
	Value float64 `json:"value"`
}

// Predict estimates an ad's value on a show from its vector. It reports false for a show that the model lacks.
func (m *Model) Predict(ad []feature.Entry, show string) (Prediction, bool) {
	target, ok := m.Find(show)
	if !ok {
		return Prediction{}, false
	}
	p := Prediction{Method: m.Method, From: []Evidence{}}
	var row []cell
	for _, entry := range ad {
		if entry.Key == show {
			p.Observed = &entry.Value
		} else if i, known := m.Find(entry.Key); known {
			row = append(row, newCell(i, entry.Value))
		}
	}
	used := m.evidence(nil, row, target)
	for _, u := range used {
		p.From = append(p.From, Evidence{m.named(u.Pair), u.value})
	}
	p.Estimates = m.estimate(used, m.typical(target)+m.adEffect(row), m.Prior)
	p.Value = p.by(m.Method)
	return p, true
}

type usedPair struct {
	Pair
	value float64
}

// evidence appends the nearest shows on which the ad ran.
func (m *Model) evidence(dst []usedPair, row []cell, show int) []usedPair {
	for _, pair := range m.Shows[show].Pairs {
		at, ran := slices.BinarySearchFunc(row, pair.Other, func(c cell, s int32) int { return cmp.Compare(c.show, s) })
		if ran {
			dst = append(dst, usedPair{pair, row[at].value})
			if len(dst) == m.Options.Neighbours {
				break
			}
		}
	}
	return dst
}

func (m *Model) typical(show int) float64 {
	ads := float64(m.Shows[show].Ads)
	return (ads*m.Shows[show].Mean + damping*m.Mean) / (ads + damping)
}

func (m *Model) adEffect(row []cell) float64 {
	sum := 0.0
	for _, c := range row {
		sum += c.value - m.typical(int(c.show))
	}
	return sum / float64(len(row)+damping)
}

func (m *Model) estimate(used []usedPair, baseline, prior float64) Estimates {
	inRange := func(x float64) float64 { return max(m.Min, min(x, m.Max)) }
	baseline = inRange(baseline)
	if len(used) == 0 {
		return Estimates{baseline, baseline, baseline, baseline}
	}
	values, offsets, count := 0.0, 0.0, float64(len(used))
	for _, u := range used {
		values += u.value
		offsets += float64(u.Offset)
	}
	return Estimates{
		Nearest:   values / count,
		Corrected: inRange((values + offsets) / count),
		Blended:   inRange((values + offsets + prior*baseline) / (count + prior)),
		Baseline:  baseline,
	}
}
