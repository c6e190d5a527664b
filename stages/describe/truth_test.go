package describe_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/internal/num"
	"shoal/stages/describe"
)

func described(segmentations string, records []record) *describe.Report {
	return reportOf(fitted(withFeatures(segmentations), records))
}

func TestALevelAgreesWithItsFigure(t *testing.T) {
	// The upper band has more orders on the whole, but the lower has the few giants, and so the greater mean.
	records := crowd(2000, func(i int, rng *rand.Rand) map[string]float64 {
		orders := float64(i/1000) + rng.Float64()
		if i < 30 {
			orders = 1e4
		}
		data := num.Indicator(i >= 1300) + 1e3*num.Indicator(i < 30)
		return map[string]float64{"spend": float64(i), "orders": orders, "data": data}
	})
	r := described("  s: {method: bands, features: [spend], bins: 2, profile: [orders, data]}", records)
	for _, trait := range r.Segmentations[0].Segments[1].Detail.Traits {
		if !strings.HasSuffix(string(trait.Level), "HIGH") || trait.Figure.Here <= trait.Figure.Group {
			t.Errorf("%s is %s, beside %+v", trait.Name, trait.Level, trait.Figure)
		}
	}
}

func TestALevelDoesNotRestOnAFewMembers(t *testing.T) {
	records := crowd(300, func(i int, _ *rand.Rand) map[string]float64 {
		if i > 0 && i < 100 {
			return map[string]float64{"spend": float64(i)}
		}
		return map[string]float64{"spend": float64(i), "orders": float64(300 - i)}
	})
	s := described("  s: {features: [spend, orders], k: 3}", records).Segmentations[0]
	if missing := s.Groups[0].Prepared[1].Missing; missing != 0.33 {
		t.Errorf("the report says that %v lack orders", missing)
	}
	r := described("  s: {method: bands, features: [spend], bins: 3, profile: [orders]}", records)
	if level := r.Segmentations[0].Segments[0].Detail.Traits[1].Level; level != describe.Missing {
		t.Errorf("one value in a hundred gives %s", level)
	}
}

func TestRareItemsDoNotMakeASegmentStandOut(t *testing.T) {
	records := crowd(600, func(int, *rand.Rand) map[string]float64 { return nil })
	for i := range records {
		records[i].Vectors["videos"] = map[string]float64{fmt.Sprint("rare", i%20): 1, fmt.Sprint("own", i): 0.1}
		if i < 200 {
			records[i].Vectors["videos"] = map[string]float64{"hit": 1}
		}
	}
	s := described("  s: {method: spherical, features: [videos], scale: none, k: 2}", records).Segmentations[0]
	if share := s.Criteria.Understandability.Described; math.Abs(float64(share)-1.0/3) > 0.05 {
		t.Errorf("%v of the users stand out", share)
	}
}

func TestALossHasNoBestSegment(t *testing.T) {
	records := crowd(100, func(i int, _ *rand.Rand) map[string]float64 {
		return map[string]float64{"spend": float64(i - 80)}
	})
	r := described("  s: {method: bands, features: [spend], edges: [0]}\nreport: {value: spend}", records)
	s := r.Segmentations[0]
	losers := s.Segments[0].Detail.Value
	if s.Criteria.Actionability.ValueLift.Defined() || losers.Share.Defined() || losers.Mean != -40.5 || r.Notes == nil {
		t.Errorf("got %+v, with notes %q", losers, r.Notes)
	}
}

func TestAHeadlineIsTheCellFurthestAboveChance(t *testing.T) {
	c := describe.Cross{Users: [][]int{{9000, 171, 21}}, Lift: [][]describe.Number{{1.2, 2.5, 3}}}
	if _, column, ok := c.Headline(); !ok || column != 1 {
		t.Errorf("got column %d", column)
	}
}

func TestRelevanceSeesThroughLongTailsInAnyOrder(t *testing.T) {
	records := crowd(400, func(_ int, rng *rand.Rand) map[string]float64 {
		size := 3 * rng.NormFloat64()
		return map[string]float64{"spend": math.Exp(size), "orders": math.Exp(size + rng.NormFloat64()/2)}
	})
	relevance := func() []describe.Number {
		r := described("  s: {features: [spend, orders], k: 2}", records)
		return r.Segmentations[0].Groups[0].Relations.Relevance
	}
	forwards := relevance()
	slices.Reverse(records)
	if backwards := relevance(); !slices.Equal(forwards, backwards) || slices.Min(forwards) < 0.9 {
		t.Errorf("got %v, and in reverse %v", forwards, backwards)
	}
}
