package generate

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"
	"time"
)

func mustNew(t testing.TB, preset string, o Options) *Generator {
	t.Helper()
	g, err := New(preset, o)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func history(g *Generator) []Event {
	events := make([]Event, g.Len())
	for i := range events {
		events[i] = g.Next()
	}
	return events
}

func fields(t *testing.T, e Event) (record map[string]any, at time.Time) {
	t.Helper()
	if err := json.Unmarshal(e.Value, &record); err != nil {
		t.Fatalf("%s: %v", e.Value, err)
	}
	for _, name := range []string{"at", "started_at", "ordered_at", "updated_at"} {
		if text, ok := record[name].(string); ok {
			at, _ = time.Parse(time.RFC3339, text)
		}
	}
	return record, at
}

func TestHistoryIsSeededOrderedAndWithinItsSpan(t *testing.T) {
	start := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	same := func(a, b Event) bool { return bytes.Equal(a.Value, b.Value) }
	for preset := range domains {
		o := Options{Seed: 3, Users: 50, Events: 2000, Start: start, Span: 10 * day, Drift: AllDrift}
		events := history(mustNew(t, preset, o))
		if !slices.EqualFunc(events, history(mustNew(t, preset, o)), same) {
			t.Errorf("%s: one seed gave two histories", preset)
		}
		o.Seed++
		if slices.EqualFunc(events, history(mustNew(t, preset, o)), same) {
			t.Errorf("%s: two seeds gave one history", preset)
		}
		last := start
		for _, e := range events {
			_, at := fields(t, e)
			if at.Before(last) || !at.Before(start.Add(o.Span)) {
				t.Fatalf("%s: %s follows %s", preset, e.Value, last)
			}
			last = at
		}
	}
}

func TestEveryUserAppearsAndAFewDominate(t *testing.T) {
	counts := map[string]int{}
	for _, e := range history(mustNew(t, "video", Options{Users: 1000, Events: 30_000})) {
		counts[string(e.Key)]++
	}
	sorted := slices.Sorted(maps.Values(counts))
	if median, most := sorted[len(sorted)/2], sorted[len(sorted)-1]; len(sorted) != 1000 || most < 20*median {
		t.Errorf("%d users, median %d starts, most %d", len(sorted), median, most)
	}
}

func TestHotelAmendsCancelsAndMasks(t *testing.T) {
	first := map[any]map[string]any{}
	var amended, cancelled, masked int
	for _, e := range history(mustNew(t, "hotel", Options{Users: 200})) {
		record, _ := fields(t, e)
		original, seen := first[record["booking_id"]]
		switch {
		case !seen:
			first[record["booking_id"]] = record
		case original["guest_id"] != record["guest_id"] || original["booked_at"] != record["booked_at"]:
			t.Fatalf("%v is not a version of %v", record, original)
		case record["status"] == "cancelled":
			cancelled++
		case record["checkout"] != original["checkout"]:
			amended++
		}
		if record["guest_id"] == "****" {
			masked++
		}
	}
	if amended == 0 || cancelled == 0 || masked == 0 {
		t.Errorf("%d amended, %d cancelled, %d masked", amended, cancelled, masked)
	}
}

func TestDriftChangesTheTruth(t *testing.T) {
	for drift, want := range map[Drift]map[[2]int]bool{Move: {}, Split: {{0, 4}: true}, Merge: {{3, 2}: true}} {
		g := mustNew(t, "hotel", Options{Users: 200, Drift: drift})
		before := g.Truth("value")
		history(g)
		moves := map[[2]int]bool{}
		for user, segment := range g.Truth("value") {
			if segment != before[user] {
				moves[[2]int{before[user], segment}] = true
			}
		}
		if !maps.Equal(moves, want) {
			t.Errorf("drift %d moved users %v, want %v", drift, moves, want)
		}
	}
}

func TestLiveMovesUsersAndNeverRunsAhead(t *testing.T) {
	for preset, d := range domains {
		now := time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
		g, err := NewDemo(preset, 1, now)
		if err != nil {
			t.Fatal(err)
		}
		past := history(g)
		if _, at := fields(t, past[len(past)-1]); at.After(now) || now.Sub(at) > day {
			t.Errorf("%s: history ends at %s", preset, at)
		}
		before := g.Truth(d.segmentation)
		for range 30 {
			now = now.Add(200 * time.Millisecond)
			for _, e := range g.Live(now) {
				if _, at := fields(t, e); at.After(now) {
					t.Fatalf("%s: %s is ahead of %s", preset, e.Value, now)
				}
			}
		}
		after := g.Truth(d.segmentation)
		maps.DeleteFunc(after, func(user string, segment int) bool { return before[user] == segment })
		if len(after) < 3 {
			t.Errorf("%s: %d moved in six seconds", preset, len(after))
		}
	}
}

func BenchmarkNext(b *testing.B) {
	for _, preset := range slices.Sorted(maps.Keys(domains)) {
		b.Run(preset, func(b *testing.B) {
			g := mustNew(b, preset, Options{Users: 6_200_000})
			b.ReportAllocs()
			for b.Loop() {
				g.Next()
			}
		})
	}
}
