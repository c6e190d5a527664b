package aggregate_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/stages/aggregate"
)

// The edit drops a feature, adds some before and among the others, and lengthens a window.
var editedOperations = `
  shop_orders: {op: count, where: channel == "shop"}
  doubled: {op: sum, of: amount * 2, by: channel}
  long_most: {op: max, of: amount, window: 12 weeks}
` + strings.NewReplacer(
	"  least: {op: min, of: amount}\n", "  tag_most: {op: max, of: amount, by: tags, window: 3 months}\n",
	"mean, of: amount, half", "mean, of: abs(amount), half",
).Replace(everyOperation[1:])

// carried returns the store of the new plan, holding what is kept of the old plan's events.
func carried(t *testing.T, carry *aggregate.Carry, events []aggregate.Event, clock int64) *store {
	oldPlan, newPlan := carry.Plans()
	old, converted := newStore(t, oldPlan), newStore(t, newPlan)
	old.commit("ana", clock, events)
	must(t, old.row.Open(old.shard, []byte("ana"), old.heads["ana"]))
	must(t, carry.Row(converted.row, old.row))
	head, err := converted.row.Append(nil)
	must(t, err)
	converted.heads["ana"] = head
	return converted
}

func TestACarriedRowAndItsHistoryEqualAReplay(t *testing.T) {
	oldPlan, newPlan := compile(t, everyOperation), compile(t, editedOperations)
	clock := at(t, "2026-05-25T00:00:00Z")
	carry := aggregate.NewCarry(oldPlan, newPlan, clock)
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 2))
		records := randomHistory(random, 1+random.IntN(300))
		cut := random.IntN(len(records))
		events := eventsOf(t, newPlan, records)
		want := features(t, newPlan, foldInto(t, newPlan, events, len(events), clock), clock)

		s := carried(t, carry, eventsOf(t, oldPlan, records[:cut]), clock)
		s.commit("ana", clock, events[cut:])
		unkept := func(name string, _ float64) bool {
			return !slices.Contains(carry.Kept(), name[:strings.IndexAny(name+"=", "[=")])
		}
		kept, wantKept := s.features("ana", clock), maps.Clone(want)
		maps.DeleteFunc(kept, unkept)
		maps.DeleteFunc(wantKept, unkept)
		same(t, kept, wantKept)

		for _, e := range events[:cut] {
			s.commit("ana", clock, []aggregate.Event{carry.Added(nil, e)})
		}
		same(t, s.features("ana", clock), want)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestARecordThatWasMissedCountsOnceInBothParts(t *testing.T) {
	newPlan := compile(t, "  spend: {op: sum, of: amount}\n")
	carry := aggregate.NewCarry(compile(t, ""), newPlan, 0)
	e := sent{fields: `"at":"2026-01-01","amount":5`}.event(t, newPlan)
	state := foldInto(t, newPlan, []aggregate.Event{carry.Added(nil, e), carry.Carried(nil, e)}, 1, 0)
	same(t, features(t, newPlan, state, 0), map[string]float64{"orders": 1, "spend": 5})
}

func TestWhichFeaturesAnEditKeeps(t *testing.T) {
	const features = `
  spend: {op: sum, of: amount, window: 7 days}
  basket: {expr: spend / orders}
`
	text := header + features[1:]
	for _, c := range []struct{ before, after, kept, unchanged string }{
		{"", "", "orders spend basket", "orders spend basket"},
		{"7 days", "6 days", "orders spend basket", "orders"},
		{"7 days", "8 days", "orders", "orders"},
		{"number, optional: true", "number, missing: [none]", "orders spend basket", "orders spend basket"},
		{"number, optional: true", "number, missing: ['-1']", "orders", "orders"},
		{"amount: {", "amount: {from: total, ", "orders", "orders"},
		{"channel: {", "channel: {from: route, ", "orders spend basket", "orders spend basket"},
		{"default: ok", "default: cancelled", "", ""},
		{"America/Bogota", "UTC", "", ""},
	} {
		edited := compileSpec(t, strings.Replace(text, c.before, c.after, 1))
		carry := aggregate.NewCarry(compileSpec(t, text), edited, 0)
		kept, unchanged := strings.Join(carry.Kept(), " "), strings.Join(carry.Unchanged(), " ")
		if kept != c.kept || unchanged != c.unchanged {
			t.Errorf("%s: keeps %q, of which %q are unchanged", c.after, kept, unchanged)
		}
	}
}
