package aggregate_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/stages/aggregate"
	"shoal/stages/decode"
)

// compileLines reads each line of an order as an event.
func compileLines(t *testing.T, features string) *aggregate.Plan {
	edits := strings.NewReplacer("user: user\n", "user: user\n    each: lines\n", "where: ", "where: amount >= 0 and ")
	return compileSpec(t, edits.Replace(header)+features)
}

const lineFeatures = "  spend: {op: sum, of: amount}\n  most: {op: max, of: amount}\n  recency: {op: days_since_last}\n"

// linesOf packs the entries of all the records, each as sent.event would.
func linesOf(t *testing.T, plan *aggregate.Plan, records []sent) (events []aggregate.Event) {
	for _, s := range records {
		decoded, err := plan.Source(0).NewDecoder().JSON(s.value(), math.MaxInt64)
		if !errors.Is(err, decode.ErrFiltered) {
			must(t, err)
		}
		for i := range decoded {
			event, err := plan.Pack(nil, 0, &decoded[i], s.Position)
			must(t, err)
			events = append(events, event)
		}
	}
	return events
}

func randomOrders(random *rand.Rand, n int) []sent {
	records := randomHistory(random, n)
	for i := range records {
		var lines []string
		for range random.IntN(1 << random.IntN(5)) {
			at := 1767225600 + random.IntN(100)*86400
			lines = append(lines, fmt.Sprintf(`{"at":%d,"amount":%d}`, at, random.IntN(100)))
		}
		records[i].fields = `"lines":[` + strings.Join(lines, ",") + "]"
		if records[i].cancelled && random.IntN(2) == 0 {
			records[i].fields = `"reason":"no lines are given"`
		}
	}
	return records
}

func TestALaterVersionReplacesAllOfAnOrdersLines(t *testing.T) {
	oldPlan, plan := compileLines(t, lineFeatures), compileLines(t, "  least: {op: min, of: amount}\n"+lineFeatures)
	clock := at(t, "2026-05-25T00:00:00Z")
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 3))
		records := randomOrders(random, 1+random.IntN(1<<random.IntN(9)))
		want := features(t, plan, foldInto(t, plan, linesOf(t, plan, survivors(records)), 1<<20, 0), clock)

		s, events := newStore(t, plan), linesOf(t, plan, records)
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		for some := range slices.Chunk(events, 1+random.IntN(9)) {
			s.commit("ana", clock, some)
		}
		same(t, s.features("ana", clock), want)

		carry, cut := aggregate.NewCarry(oldPlan, plan, clock), random.IntN(len(records))
		s = carried(t, carry, linesOf(t, oldPlan, records[:cut]), clock)
		s.commit("ana", clock, linesOf(t, plan, records[cut:]))
		for _, e := range linesOf(t, plan, records[:cut]) {
			s.commit("ana", clock, []aggregate.Event{carry.Added(nil, e)})
		}
		same(t, s.features("ana", clock), want)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestWhatARecordSaysOfAnOrdersLines(t *testing.T) {
	const order = `"at":"2026-01-01","id":"o","lines":[{"amount":5},{"amount":7},{"amount":100}]`
	plan := compileLines(t, lineFeatures)
	for next, want := range map[string]float64{
		`"id":"o","shipped":true`:       112,
		`"id":"o","status":"cancelled"`: 0,
		`"id":"o","lines":[]`:           0,
		`"id":"o","at":"2026-01-01","lines":[{"amount":7},{"amount":100}]`:                                107,
		`"id":"o","at":"2026-01-01","lines":[{"amount":1,"status":"cancelled"},{"amount":2}]`:             2,
		`"id":"o","at":"2026-01-01","lines":[{"amount":1,"updated":1},{"amount":2,"updated":1767225600}]`: 3,
	} {
		records := []sent{{fields: order}, {fields: next, Position: aggregate.Position{Offset: 1}}}
		state := foldInto(t, plan, linesOf(t, plan, records), 1, 0)
		if got := features(t, plan, state, 0)["spend"]; got != want {
			t.Errorf("after %s the spend is %v, want %v", next, got, want)
		}
	}
}
