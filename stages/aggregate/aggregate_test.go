package aggregate_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"shoal/stages/aggregate"
)

func TestEveryOperation(t *testing.T) {
	plan := compile(t, everyOperation)
	events := pack(t, plan,
		`"at":"2026-02-01T03:00:00Z","amount":10,"channel":"web","tags":"a"`, // still January in Bogotá
		`"at":"2026-02-21T03:00:00Z","amount":20.5,"channel":"web","tags":"a| b"`,
		`"at":"2026-03-03T03:00:00Z","amount":-4,"channel":"shop","tags":"b"`, // Monday the 2nd there
		`"at":"2026-03-13T03:00:00Z"`,
	)
	clock := at(t, "2026-03-13T15:00:00Z")
	warmth := math.Exp2(-0.05)
	same(t, features(t, plan, foldInto(t, plan, events, 1, clock), clock), map[string]float64{
		"orders": 4, "priced": 3, "spend": 26.5, "web_spend": 20.5, "mean": 26.5 / 3, "least": -4, "most": -4,
		"first_amount": 10, "last_channel=shop": 1, "tenure": 40.5, "recency": 0.5, "days_active": 3, "monthly": 30.5 / 3,
		"heat": warmth * (1 + 0.5 + 0.25 + 0.0625), "warm_mean": (10*0.125 + 20.5*0.5 - 4) / 1.625,
		"by_tag[a]": 30.5, "by_tag[b]": 16.5, "tag_count[a]": 2, "tag_count[b]": 2, "tag_mean[a]": 15.25, "tag_mean[b]": 8.25,
		"basket": 6.625, "share[a]": 15.25 / 6.625, "share[b]": 8.25 / 6.625,
	})
}

func randomRecords(random *rand.Rand, n int) []string {
	records := make([]string, n)
	for i := range records {
		// Few distinct times and ids, so that ties and amendments are common.
		record := fmt.Sprintf(`"at":%d,"channel":%q,"tags":"t%d|t%d"`, 1767225600+random.IntN(40)*4*86400,
			[]string{"web", "shop", ""}[random.IntN(3)], random.IntN(40), 40+random.IntN(40))
		switch random.IntN(3) {
		case 0:
			record += fmt.Sprintf(`,"amount":%.2f`, random.NormFloat64()*50)
		case 1:
			record += fmt.Sprintf(`,"amount":%v`, 1000+random.ExpFloat64())
		}
		if random.IntN(3) == 0 {
			record += fmt.Sprintf(`,"id":%d,"updated":%d,"status":%q`, random.IntN(8), 1767225600+random.IntN(3),
				[]string{"ok", "ok", "cancelled"}[random.IntN(3)])
		}
		records[i] = record
	}
	return records
}

func TestOrderAndCommitsDoNotMatter(t *testing.T) {
	plan := compile(t, everyOperation)
	clock := at(t, "2026-05-20T00:00:00Z")
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		events := pack(t, plan, randomRecords(random, 1+random.IntN(200))...)
		want := features(t, plan, foldInto(t, plan, events, len(events), aggregate.NoTime), clock)
		random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		same(t, features(t, plan, foldInto(t, plan, events, 1+random.IntN(60), clock), clock), want)
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestVersionsOfOneEvent(t *testing.T) {
	plan := compile(t, "  spend: {op: sum, of: amount}\n  recency: {op: days_since_last}\n")
	const (
		other     = `"at":"2026-01-01T00:00:00Z","id":"x","amount":1`
		booked    = `"at":"2026-01-03T00:00:00Z","id":"b","updated":"2026-01-03","amount":100`
		amended   = `"at":"2026-01-03T00:00:00Z","id":"b","updated":"2026-01-04","amount":80`
		cancelled = `"at":"2026-01-03T00:00:00Z","id":"b","updated":"2026-01-05","status":"cancelled"`
	)
	for name, c := range map[string]struct {
		records                []string
		orders, spend, recency float64
	}{
		"a repeat counts once":               {[]string{other, booked, booked}, 2, 101, 1},
		"an amendment replaces":              {[]string{other, amended, booked}, 2, 81, 1},
		"a cancellation outlasts a late one": {[]string{other, cancelled, booked, amended}, 1, 1, 3},
		"the offset orders without updated":  {[]string{other, strings.Replace(other, ":1", ":7", 1)}, 1, 7, 3},
	} {
		t.Run(name, func(t *testing.T) {
			clock := at(t, "2026-01-04T00:00:00Z")
			got := features(t, plan, foldInto(t, plan, pack(t, plan, c.records...), 1, clock), clock)
			same(t, got, map[string]float64{"orders": c.orders, "spend": c.spend, "recency": c.recency})
		})
	}
}

func TestRefundsCancelExactly(t *testing.T) {
	plan := compile(t, "  spend: {op: sum, of: amount}\n")
	events := pack(t, plan,
		`"at":"2026-01-01","amount":0.1`, `"at":"2026-01-01","amount":0.2`, `"at":"2026-01-01","amount":-0.3`)
	if spend := features(t, plan, foldInto(t, plan, events, 1, 0), 0)["spend"]; spend != 0 {
		t.Errorf("spend = %v", spend)
	}
}

func TestARowEmptiesWhenItsWindowsDo(t *testing.T) {
	plan := compileSpec(t, strings.Replace(header, "{op: count}", "{op: count, window: 2 months}", 1))
	events := pack(t, plan, `"at":"2026-01-15"`)
	if len(foldInto(t, plan, events, 1, at(t, "2026-03-01T04:59:59Z"))) == 0 {
		t.Error("dropped in February, Bogotá time")
	}
	if len(foldInto(t, plan, events, 1, at(t, "2026-03-01T05:00:00Z"))) > 0 {
		t.Error("kept in March")
	}
}

func TestAVectorPastItsLimitKeepsItsTotal(t *testing.T) {
	plan := compile(t, "  tags: {op: count, by: tags}\n")
	records := make([]string, aggregate.MaxEntries/1000+2)
	for i := range records {
		tags := make([]string, 1000)
		for j := range tags {
			tags[j] = fmt.Sprintf("%06d", i*1000+j)
		}
		records[i] = `"at":"2026-01-01","tags":"` + strings.Join(tags, "|") + `"`
	}
	events := pack(t, plan, records...)
	want := features(t, plan, foldInto(t, plan, events, len(events), 0), 0)
	if len(want) != aggregate.MaxEntries+2 || want["tags[(other)]"] != 2000 || want["tags[000000]"] != 1 {
		t.Errorf("%d features, with %v others", len(want), want["tags[(other)]"])
	}
	slices.Reverse(events)
	same(t, features(t, plan, foldInto(t, plan, events, len(events)-1, 0), 0), want)
}

func TestMistakesNameTheirLine(t *testing.T) {
	for features, want := range map[string]string{
		"  x: {op: sum}":                            "needs `of`",
		"  x: {op: cuont}":                          `unknown op "cuont"; did you mean "count"?`,
		"  x: {op: sum, of: channel}":               "channel is text",
		"  x: {op: sum, of: amont}":                 "amount",
		"  x: {op: per_period, of: amount}":         "needs a window",
		"  x: {op: max, of: amount, half_life: 1d}": "half_life",
		"  x: {op: count, where: amount}":           "true or false",
		"  x: {op: count, by: amount}":              "needs text",
		"  x: {expr: x + 1}":                        "circle",
		"  x: {op: days_since_last, of: amount}":    "`of`",
		"  x: {op: last, of: channel, by: channel}": "gives a number",
	} {
		_, err := tryCompile(features)
		line := fmt.Sprintf("shop.yaml:%d:", strings.Count(header, "\n")+1)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), line) {
			t.Errorf("%s: got %v, want %s … %s", features, err, line, want)
		}
	}
}

func TestAnEventAllocatesNothing(t *testing.T) {
	plan := compile(t, everyOperation)
	state := foldInto(t, plan, pack(t, plan, randomRecords(rand.New(rand.NewPCG(1, 1)), 50)...), 50, 0)
	decoder, row := plan.Source(0).NewDecoder(), plan.NewRow()
	record := []byte(`{"user":"ana","at":"2026-03-01T10:00:00Z","amount":12.5,"channel":"web","tags":"a|b"}`)
	var event, stored []byte
	allocations := testing.AllocsPerRun(50, func() {
		decoded, err := decoder.Message(record, math.MaxInt64)
		if err != nil {
			t.Fatal(err)
		}
		event, _ = plan.Pack(event[:0], 0, decoded, aggregate.Position{})
		if row.Load(state) != nil || row.Fold(event) != nil {
			t.Fatal("corrupt")
		}
		stored, _ = row.Append(stored[:0])
		if _, _, err := row.Derive(0); err != nil {
			t.Fatal(err)
		}
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// FuzzRowCodec feeds damaged rows and events through every step. What loads must store and load again.
func FuzzRowCodec(f *testing.F) {
	plan := compile(f, everyOperation)
	for seed := range uint64(4) {
		events := pack(f, plan, randomRecords(rand.New(rand.NewPCG(seed, 0)), 6)...)
		f.Add(foldInto(f, plan, events, 2, 0), []byte(events[0]))
	}
	f.Fuzz(func(t *testing.T, state, event []byte) {
		row := plan.NewRow()
		if row.Load(state) != nil || plan.Valid(event) && row.Fold(event) != nil {
			return
		}
		row.Expire(1772000000e6, math.MaxInt64)
		_, _, _ = row.Derive(0)
		stored, err := row.Append(nil)
		if err != nil {
			return
		}
		if err := row.Load(stored); err != nil {
			t.Fatalf("a stored row does not load: %v", err)
		}
	})
}
