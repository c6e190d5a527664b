package aggregate_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"shoal/stages/aggregate"
	"shoal/stages/feature"
)

// demandOf projects the named vectors onto their squared length and their product with a made-up centroid.
func demandOf(plan *aggregate.Plan, model uint64, names ...string) aggregate.Demand {
	demand := aggregate.Demand{Reads: func(c feature.Column) bool { return c.Kind != feature.Vector }}
	for _, name := range names {
		column, _ := plan.Schema().Find(name)
		add := func(sums []float64, key string, value float64) {
			sums[0] += value * value
			sums[1] += math.Abs(value) * float64(model+uint64(key[len(key)-1]))
		}
		projection := feature.Projection{Vector: column.Index, Width: 2, Stamp: model << 8, Add: add}
		demand.Projections = append(demand.Projections, projection)
	}
	return demand
}

func TestKeptSumsEqualThoseOfTheWholeVector(t *testing.T) {
	plan := compile(t, everyOperation+"  warm_tags: {op: count, by: tags, half_life: 5d}\n")
	random := rand.New(rand.NewPCG(3, 3))
	s, clock := newStore(t, plan), at(t, "2026-01-01T00:00:00Z")
	var demand aggregate.Demand
	compare := func() {
		values, _, err := s.row.Score(clock)
		must(t, err)
		sums, filled := values.Sums, values.Filled
		whole, _, err := s.row.Derive(clock)
		must(t, err)
		for i, p := range demand.Projections {
			want := make([]float64, p.Width)
			for _, entry := range whole.Vectors[p.Vector] {
				p.Add(want, entry.Key, entry.Value)
			}
			near := func(a, b float64) bool { return math.Abs(a-b) <= 1e-7*b }
			if !slices.EqualFunc(sums[i], want, near) || filled[p.Vector] != (len(whole.Vectors[p.Vector]) > 0) {
				t.Fatalf("projection %d has %v, want %v", i, sums[i], want)
			}
		}
	}
	for i, event := range eventsOf(t, plan, randomHistory(random, 600)) {
		if i%200 == 0 {
			demand = demandOf(plan, uint64(i), "by_tag", "tag_count", "warm_tags", "tag_mean")
			s.row.Use(demand)
		}
		clock += aggregate.Day / 3
		s.commit("ana", clock, []aggregate.Event{event}, compare)
	}
}

func TestScoringALongVectorReadsOnePage(t *testing.T) {
	plan := compile(t, "  tag_count: {op: count, by: tags, window: 12 months}\n")
	var records []string
	for i := range 5000 {
		records = append(records, fmt.Sprintf(`"at":"2026-01-01","tags":"title %d"`, i))
	}
	events := pack(t, plan, records...)
	s := newStore(t, plan)
	s.row.Use(demandOf(plan, 1, "tag_count"))
	var length float64
	score := func() {
		values, _, err := s.row.Score(at(t, "2026-03-01T00:00:00Z"))
		must(t, err)
		length = values.Sums[0][0]
	}
	s.commit("ana", 0, events, score)
	s.read = 0
	s.commit("ana", 0, events[:1], score)
	if length != 5003 || s.read > 1000 {
		t.Errorf("a squared length of %v, from %d bytes of parts", length, s.read)
	}
}
