package aggregate_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/internal/spec"
	"shoal/stages/aggregate"
)

// sent is a record with its place in a topic.
type sent struct {
	id        string
	updated   int
	cancelled bool
	fields    string
	aggregate.Position
}

func (s sent) value() []byte {
	record := `{"user":"ana",` + s.fields
	if s.id != "" {
		record += fmt.Sprintf(`,"id":%q,"updated":%d`, s.id, 1767225600+s.updated)
	}
	if s.cancelled {
		record += `,"status":"cancelled"`
	}
	return []byte(record + "}")
}

func (s sent) event(t testing.TB, plan *aggregate.Plan) aggregate.Event {
	t.Helper()
	decoded, err := plan.Source(0).NewDecoder().Message(s.value(), math.MaxInt64)
	must(t, err)
	event, err := plan.Pack(nil, 0, decoded, s.Position)
	must(t, err)
	return event
}

func eventsOf(t testing.TB, plan *aggregate.Plan, records []sent) (events []aggregate.Event) {
	for _, record := range records {
		events = append(events, record.event(t, plan))
	}
	return events
}

// survivors applies the rule for versions naively, and returns what counts as records with no id.
func survivors(records []sent) (plain []sent) {
	byID := map[string][]sent{}
	for _, r := range records {
		byID[r.id] = append(byID[r.id], r)
	}
	plain = byID[""]
	delete(byID, "")
	for _, versions := range byID {
		standing := slices.DeleteFunc(slices.Clone(versions), func(v sent) bool {
			return slices.ContainsFunc(versions, func(other sent) bool {
				later := other.Partition == v.Partition && other.Offset > v.Offset
				return other.updated > v.updated || other.updated == v.updated && later
			})
		})
		winner := slices.MaxFunc(standing, func(a, b sent) int { return cmp.Compare(a.Timestamp, b.Timestamp) })
		if !winner.cancelled {
			plain = append(plain, sent{fields: winner.fields})
		}
	}
	return plain
}

func randomHistory(random *rand.Rand, n int) []sent {
	records, stamps := make([]sent, n), random.Perm(n)
	amounts := []float64{1, 1, 2.5, 19.99, -7, 1.0 / 3, 1e-9, 1e15, -1e15, math.MaxInt64}
	for i := range records {
		r := &records[i]
		r.Position = aggregate.Position{Partition: random.Int32N(3), Offset: int64(i), Timestamp: int64(1+stamps[i]) * 1000}
		r.fields = fmt.Sprintf(`"at":%d,"channel":%q,"tags":"tag-%d|tag-%d"`, 1767225600+random.IntN(280)*43200,
			[]string{"web", "shop", ""}[random.IntN(3)], random.IntN(5), random.IntN(n))
		if random.IntN(5) > 0 {
			r.fields += fmt.Sprintf(`,"amount":%v`, amounts[random.IntN(len(amounts))])
		}
		if random.IntN(8) == 0 {
			continue
		}
		r.id, r.updated, r.cancelled = fmt.Sprint("b-", random.IntN(n/2+1)), random.IntN(2), random.IntN(4) == 0
		if earlier := records[random.IntN(i+1)]; earlier.id != "" && random.IntN(3) == 0 {
			when, _, _ := strings.Cut(earlier.fields, ",")
			_, rest, _ := strings.Cut(r.fields, ",")
			r.id, r.fields = earlier.id, when+","+rest
		}
	}
	return records
}

func TestAmendedRowsEqualRowsOfWhatSurvives(t *testing.T) {
	plan := compile(t, strings.Replace(everyOperation, "mean, of: amount, half", "mean, of: abs(amount), half", 1)+`
  by_tag_most: {op: max, of: amount, by: tags}
  by_channel_days: {op: periods_active, by: channel, window: 90 days}
  range: {op: spread, of: amount, window: 3 months}
  kinds: {op: distinct, of: channel}
`)
	clock := at(t, "2026-05-25T00:00:00Z")
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		records := randomHistory(random, 1+random.IntN(1<<random.IntN(11)))
		records = append(records, records[:len(records)/10]...)
		want := features(t, plan, foldInto(t, plan, eventsOf(t, plan, survivors(records)), 1<<20, 0), clock)

		s := newStore(t, plan)
		events := eventsOf(t, plan, records)
		for _, user := range []string{"ana", "bo", "cy"} {
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			for some := range slices.Chunk(events, 1+random.IntN(1+len(events)/8)) {
				s.commit(user, clock, some)
			}
		}
		for user := range s.heads {
			same(t, s.features(user, clock), want)
		}
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestACancellationOnAnotherPartitionWins(t *testing.T) {
	plan := compile(t, "")
	booked := sent{id: "b", fields: `"at":"2026-01-01"`, Position: aggregate.Position{Offset: 900, Timestamp: 5000}}
	for _, stamp := range []int64{5000, 6000} {
		cancelled := sent{id: "b", cancelled: true, fields: `"x":0`}
		cancelled.Position = aggregate.Position{Partition: 1, Offset: 2, Timestamp: stamp}
		for _, order := range [][]sent{{booked, cancelled}, {cancelled, booked}} {
			state := foldInto(t, plan, eventsOf(t, plan, order), 1, 0)
			same(t, features(t, plan, state, 0), map[string]float64{"orders": 0})
		}
	}
}

func bookings(t testing.TB, plan *aggregate.Plan, from, to int) []aggregate.Event {
	var records []sent
	for i := from; i < to; i++ {
		fields := fmt.Sprintf(`"at":%d,"amount":%d,"channel":"web"`, 1767225600+60*i, 10+i%7)
		records = append(records, sent{id: fmt.Sprint("b-", i), fields: fields})
	}
	return eventsOf(t, plan, records)
}

func TestAHotUsersEventsTouchAboutOnePart(t *testing.T) {
	plan := compile(t, `
  spend: {op: sum, of: amount}
  most: {op: max, of: amount}
  recency: {op: days_since_last}
  channel: {op: last, of: channel}
`)
	cost := func(history int) (read, written int) {
		s := newStore(t, plan)
		s.commit("ana", 0, bookings(t, plan, 0, history))
		s.read, s.written = 0, 0
		for i := history; i < history+100; i++ {
			s.commit("ana", 0, bookings(t, plan, i, i+1))
			if i%2 == 1 {
				cancelled := sent{id: fmt.Sprint("b-", i), updated: 1, cancelled: true, fields: `"x":0`}
				s.commit("ana", 0, []aggregate.Event{cancelled.event(t, plan)})
			}
		}
		read = s.read
		got := s.features("ana", (1767225600+60*int64(history+98))*1e6+aggregate.Day)
		if got["orders"] != float64(history+50) || got["recency"] != 1 || got["channel=web"] != 1 || s.read != read {
			t.Errorf("%v, from %d bytes of parts", got, s.read-read)
		}
		return read, s.written
	}
	smallRead, smallWritten := cost(200)
	read, written := cost(8000)
	if 2*read > 3*smallRead || 2*written > 3*smallWritten {
		t.Errorf("%d bytes read and %d written, against %d and %d", read, written, smallRead, smallWritten)
	}
}

func compileSpec(t testing.TB, text string) *aggregate.Plan {
	t.Helper()
	s, err := spec.Parse("shop.yaml", []byte(text), nil)
	must(t, err)
	plan, err := aggregate.Compile(s)
	must(t, err)
	return plan
}

func TestVersionsGoAMonthAfterTheirWindows(t *testing.T) {
	plan := compileSpec(t, strings.Replace(header, "{op: count}", "{op: count, window: 7 days}", 1))
	s, start := newStore(t, plan), at(t, "2026-01-01T12:00:00Z")
	var largest int
	for day := range int64(365) {
		var records []sent
		for i := range 3 {
			fields := fmt.Sprintf(`"at":%d`, start/1e6+day*86400)
			records = append(records, sent{id: fmt.Sprint(day, "-", i), fields: fields, cancelled: i == 2})
		}
		s.commit("ana", start+day*aggregate.Day, eventsOf(t, plan, records))
		if day == 45 {
			largest = s.size("ana")
		}
	}
	end := start + 364*aggregate.Day
	if size := s.size("ana"); size > largest*12/10 || s.features("ana", end)["orders"] != 14 {
		t.Errorf("%d bytes after a year, and %d after 45 days: %v", size, largest, s.features("ana", end))
	}
	s.commit("ana", end+37*aggregate.Day, nil)
	if s.size("ana") == 0 {
		t.Error("the versions went in under a month")
	}
	s.commit("ana", end+40*aggregate.Day, nil)
	if size := s.size("ana"); size > 0 {
		t.Errorf("%d bytes are left", size)
	}
}

func TestSumsAreTheSameInAnyOrder(t *testing.T) {
	plan := compile(t, "  spend: {op: sum, of: amount}\n")
	cases := [][3]float64{{150, math.MaxInt64, -math.MaxInt64}, {19.99, 1e15, -1e15}, {1e-7, 1e308, -1e308}}
	for _, amounts := range cases {
		for first := range amounts {
			var records []string
			for i := range amounts {
				records = append(records, fmt.Sprintf(`"at":"2026-01-01","amount":%v`, amounts[(first+i)%3]))
			}
			got := features(t, plan, foldInto(t, plan, pack(t, plan, records...), 1, 0), 0)["spend"]
			if got != amounts[0] {
				t.Errorf("%v gives %v", records, got)
			}
		}
	}
}

func TestAProfileIsItsLatestRecord(t *testing.T) {
	plan := compileSpec(t, `
name: shop
sources:
  crm: {kind: profile, user: user, fields: {consent: text, tier: text}}
  orders: {user: user, time: at}
features:
  orders: {source: orders, op: count}
  consent: {source: crm, op: last, of: consent}
  tier: {source: crm, op: last, of: tier}
segmentations:
  all: {method: kmeans, features: [orders], k: 2}
`)
	events := pack(t, plan, `"consent":"yes","tier":"gold"`, `"consent":null,"tier":"blue"`)
	if plan.IsActivity(events[0]) {
		t.Error("a profile moves the clock")
	}
	clock := at(t, "2036-01-01T00:00:00Z")
	for range 2 {
		want := map[string]float64{"orders": 0, "consent=": 1, "tier=blue": 1}
		same(t, features(t, plan, foldInto(t, plan, events, 1, clock), clock), want)
		slices.Reverse(events)
	}
}

func TestAVersionThatDatesAnEventBackOutlastsTheOneThatItReplaces(t *testing.T) {
	plan := compileSpec(t, strings.Replace(header, "{op: count}", "{op: count, window: 7 days}", 1))
	now := at(t, "2026-06-01T12:00:00Z")
	const today = 151 * 86400
	for name, c := range map[string]struct {
		updated   int
		readUntil int64
	}{
		"it has overtaken that":    {updated: 1, readUntil: now - 1},
		"it has only just updated": {updated: today, readUntil: now},
	} {
		original := sent{id: "b", fields: `"at":"2026-05-31"`}
		corrected := sent{id: "b", fields: `"at":"2026-01-01"`, updated: c.updated}
		corrected.Timestamp = now
		row := plan.NewRow()
		must(t, row.Fold(corrected.event(t, plan)))
		row.Expire(now, c.readUntil)
		must(t, row.Fold(original.event(t, plan)))
		if orders := flatten(t, plan, row, now)["orders"]; orders != 0 {
			t.Errorf("when %s, %v orders count", name, orders)
		}
	}
}
