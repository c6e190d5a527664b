package aggregate_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"shoal/stages/aggregate"
)

const summaries = `
  amounts: {op: distinct, of: amount}
  tags: {op: distinct, of: tags, window: 2 months}
  median: {op: median, of: amount}
  high: {op: quantile, q: 0.9, of: amount}
  web_median: {op: median, of: amount, where: channel == "web", window: 10 weeks}
  medians: {op: median, of: amount, by: channel}
  deviation: {op: stddev, of: amount}
  favourite: {op: top, of: tags}
`

func TestSummariesFollowAmendmentsAndCancellations(t *testing.T) {
	plan := compile(t, summaries)
	events := pack(t, plan,
		`"at":"2026-01-10","amount":10,"channel":"web","tags":"old"`,
		`"at":"2026-03-01","amount":20,"channel":"web","tags":"b|a"`,
		`"at":"2026-03-02","amount":500,"channel":"shop","tags":"c","id":"amended"`,
		`"at":"2026-03-02","amount":20,"channel":"shop","tags":"b","id":"amended"`,
		`"at":"2026-03-03","amount":7,"channel":"web","tags":"a|d","id":"cancelled"`,
		`"at":"2026-03-03","status":"cancelled","id":"cancelled"`,
		`"at":"2026-03-04","amount":90,"channel":"web"`,
	)
	clock := at(t, "2026-03-30T12:00:00Z")
	same(t, features(t, plan, foldInto(t, plan, events, 1, clock), clock), map[string]float64{
		"orders": 4, "amounts": 3, "tags": 2, "median": 20, "high": 69, "web_median": 55,
		"medians[web]": 20, "medians[shop]": 20, "deviation": math.Sqrt(4100.0 / 3), "favourite=b": 1,
	})
}

func TestSummariesAreTheSameInAnyOrder(t *testing.T) {
	plan := compile(t, summaries)
	clock := at(t, "2026-05-20T00:00:00Z")
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		events := pack(t, plan, randomRecords(random, 1+random.IntN(1200))...)
		want := features(t, plan, foldInto(t, plan, events, len(events), aggregate.NoTime), clock)
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		same(t, features(t, plan, foldInto(t, plan, events, 1+random.IntN(60), clock), clock), want)
	}
}

func TestMistakesInSummariesNameTheRemedy(t *testing.T) {
	for features, want := range map[string]string{
		"  x: {op: quantile, of: amount}":        "needs `q`",
		"  x: {op: quantile, q: 90, of: amount}": "from 0 to 1",
		"  x: {op: median, q: 0.9, of: amount}":  "only with `op: quantile`",
		"  x: {op: count_distinct, of: amount}":  `did you mean "distinct"`,
		"  x: {op: top, of: amount}":             "needs text",
	} {
		_, err := tryCompile(features)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", features, err, want)
		}
	}
}
