package aggregate_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/stages/aggregate"
)

// longWindows has a window of WINDOW for each operation.
const longWindows = `
  n: {op: count, window: WINDOW}
  spend: {op: sum, of: amount, window: WINDOW}
  mean: {op: mean, of: amount, where: channel == "web", window: WINDOW}
  most: {op: max, of: amount, window: WINDOW}
  opener: {op: first, of: channel, window: WINDOW}
  recency: {op: days_since_last, window: WINDOW}
  heat: {op: count, half_life: 30d, window: WINDOW}
  typical: {op: median, of: amount, window: WINDOW}
  kinds: {op: distinct, of: tags, window: WINDOW}
`

func TestALongWindowEqualsTheEventsWithinIt(t *testing.T) {
	const periodFeatures = `
  days: {op: periods_active, window: 60 days}
  daily: {op: per_period, window: 60 days}
  week: {op: count, window: 7 days}
`
	plan := compile(t, strings.ReplaceAll(longWindows, "WINDOW", "60 days")+periodFeatures[1:])
	unwindowed := compile(t, strings.ReplaceAll(longWindows, ", window: WINDOW", ""))
	start := at(t, "2026-01-01T05:00:00Z") // midnight in Bogotá
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 4))
		s := newStore(t, plan)
		var records []sent
		dayOf := map[string]int{}
		for day := range 150 {
			from := len(records)
			for range random.IntN(4) {
				when := day - random.IntN(2)*random.IntN(2)*random.IntN(70)
				fields := fmt.Sprintf(`"at":%d,"amount":%d,"channel":%q,"tags":"t%d"`, start/1e6+int64(when*86400+len(records)),
					random.IntN(100), []string{"web", "shop"}[random.IntN(2)], random.IntN(50))
				id := strings.TrimPrefix(fmt.Sprint(random.IntN(2)*random.IntN(60)), "0")
				record := sent{id: id, fields: fields, cancelled: id != "" && random.IntN(4) == 0}
				record.Offset = int64(len(records))
				records, dayOf[fields] = append(records, record), when
			}
			clock := start + int64(day+1)*aggregate.Day - 1
			s.commit("ana", clock, eventsOf(t, plan, records[from:]), func() { _, _, _ = s.row.Score(clock) })
			if day%6 > 0 {
				continue
			}
			within := slices.DeleteFunc(survivors(records), func(r sent) bool { return dayOf[r.fields] <= day-60 })
			want := features(t, unwindowed, foldInto(t, unwindowed, eventsOf(t, unwindowed, within), 1<<20, 0), clock)
			days := map[int]bool{}
			want["week"] = 0
			for _, r := range within {
				days[dayOf[r.fields]] = true
				if dayOf[r.fields] > day-7 {
					want["week"]++
				}
			}
			want["days"], want["daily"] = float64(len(days)), float64(len(within))/float64(max(len(days), 1))
			want["orders"] = float64(len(survivors(records)))
			same(t, s.features("ana", clock), want)
			if t.Failed() {
				t.Fatalf("seed %d, day %d", seed, day)
			}
		}
	}
}

func TestAnEventInALongWindowTouchesOnlyTheHead(t *testing.T) {
	plan := compile(t, "  spend: {op: sum, of: amount, window: 1000 days}\n")
	s := newStore(t, plan)
	for day := range 900 {
		clock := (1767225600 + int64(day)*86400) * 1e6
		score := func() { _, _, _ = s.row.Score(clock) }
		s.commit("ana", clock, pack(t, plan, fmt.Sprintf(`"at":%d,"amount":12.5`, clock/1e6)), score)
		if day == 800 {
			s.read, s.written = 0, 0
		}
	}
	if s.read > 100*100 || s.written > 200*100 || s.features("ana", 0)["spend"] != 900*12.5 {
		t.Errorf("100 events read %d bytes and wrote %d: %v", s.read, s.written, s.features("ana", 0))
	}
}
