package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/stages/compare"
)

// learnt gives the store segmentations whose members depend on their history, and features of every kind of state.
var learnt = []string{
	"segmentations:\n", `  typical: {op: median, of: amount}
  days: {op: distinct, of: time}
  by_note: {op: sum, of: amount, by: note}
  recency: {op: days_since_last}
segmentations:
  value: {method: kmeans, features: [spend, orders, recency], k: 5}
  score: {method: bands, features: [typical], bins: 4}
`,
}

// withLarge also adds a feature and a segmentation on it, and removes a feature.
var withLarge = append([]string{
	"  note: {op: last, of: note}\n", "  large: {op: count, where: amount > 50}\n",
	"  pace: {", "  bulk: {method: bands, features: [large], edges: [1]}\n  pace: {",
}, learnt...)

// trade sends the days' orders, half of them with ids, and returns each user's number of large ones.
func (s *store) trade(random *rand.Rand, fromDay, toDay int) map[string]float64 {
	large := map[string]float64{}
	var records []storedRecord
	for day := fromDay; day < toDay; day++ {
		for n := range 150 {
			user, id := random.IntN(1+random.IntN(400)), ""
			if n%2 == 0 {
				id = fmt.Sprint(day, "-", n)
			}
			amount := 1 + random.IntN(20+user%100)
			records = append(records, s.raw(`{"user":"u%d","id":%q,"at":%q,"amount":%d,"note":"n%d"}`,
				user, id, opening.AddDate(0, 0, day).Format(time.RFC3339), amount, random.IntN(80)))
			if amount > 50 {
				large[fmt.Sprint("u", user)]++
			}
		}
	}
	s.send(records...)
	return large
}

// expireBefore deletes the topic's records before an offset in each partition, as retention would.
func (s *store) expireBefore(offset int64) {
	cut := kmsg.DeleteRecordsRequestTopic{Topic: s.name}
	for partition := range int32(3) {
		cut.Partitions = append(cut.Partitions, kmsg.DeleteRecordsRequestTopicPartition{Partition: partition, Offset: offset})
	}
	request := kmsg.DeleteRecordsRequest{Topics: []kmsg.DeleteRecordsRequestTopic{cut}, TimeoutMillis: 30_000}
	response, err := request.RequestWith(s.ctx, s.servers.kafka)
	s.ok(err)
	for _, partition := range response.Topics[0].Partitions {
		s.ok(kerr.ErrorForCode(partition.ErrorCode))
	}
}

func (r *rig) wantFeaturesToAgree(generation string) {
	r.Helper()
	r.shoal("wait")
	r.shoal("wait", "--generation", generation)
	var diff compare.Diff
	r.ok(json.Unmarshal([]byte(r.shoal("diff", "--generation", generation, "--json")), &diff))
	if !diff.FeaturesAgree {
		r.Fatalf("%s differs in %+v, and in the users %+v and %+v", generation, diff.Features, diff.OnlyFrom, diff.OnlyTo)
	}
}

func (s *store) sortedRows(path string, without string) (rows []string) {
	for _, row := range s.table(path) {
		if row[1] != without {
			rows = append(rows, strings.Join(row, ","))
		}
	}
	return slices.Sorted(slices.Values(rows))
}

func TestCarryingOverWithAWeekOfAMonthRetainedMovesNobody(t *testing.T) {
	s, random := newStore(t, learnt...), rand.New(rand.NewPCG(1, 1))
	s.run()
	for _, days := range [][2]int{{0, 10}, {10, 17}, {17, 23}} {
		s.trade(random, days[0], days[1])
		s.shoal("wait")
	}
	s.send(s.raw(`{"user":"early","id":"kept","at":"2024-03-02","amount":7}`), s.order("early", opening, 1))
	s.send(s.order("erased", opening, 1))
	s.shoal("forget", "erased")
	expired := int64(s.sent / 3)
	large := s.trade(random, 23, 30)
	s.shoal("wait")
	s.expireBefore(expired)
	s.shoal("export", "--out", "before")
	news := s.follow()

	edited := s.variant("edited.yaml", withLarge...)
	s.refused("--carry", "replay", edited, "--generation", "next")
	s.shoal("replay", edited, "--generation", "next", "--carry")
	s.wantFeaturesToAgree("next")
	s.shoal("promote", edited, "--generation", "next")
	got := s.feature("large", edited)
	maps.DeleteFunc(got, func(_ string, n float64) bool { return n == 0 })
	if !maps.Equal(got, large) {
		t.Errorf("the new feature adds up to %v, want %v", sum(got), sum(large))
	}
	changes := news()
	for _, change := range changes {
		if change.Segmentation != "bulk" {
			t.Fatalf("the promotion published %+v", change)
		}
	}
	if len(changes) != len(s.column("out", "spend")) {
		t.Errorf("%d users entered the new segmentation", len(changes))
	}
	for _, table := range []string{"/assignments.csv", "/entered.csv"} {
		if !slices.Equal(s.sortedRows("before"+table, ""), s.sortedRows("out"+table, "bulk")) {
			t.Errorf("%s has changed", table)
		}
	}
	want := map[string]time.Time{"large": opening.AddDate(0, 0, 23)}
	if got := s.status().CompleteFrom; !maps.EqualFunc(got, want, time.Time.Equal) {
		t.Errorf("the features are complete from %v, want %v", got, want)
	}

	// A booking that retention has taken can still be cancelled.
	s.send(s.raw(`{"user":"early","id":"kept","cancelled":true}`))
	if spend := s.feature("spend", edited)["early"]; spend != 1 {
		t.Errorf("after the cancellation the spend is %v", spend)
	}
}

func TestCarryingOverIsExactUnderLoadAndThroughAKill(t *testing.T) {
	l := newRig(t, shop).newLoad(3000)
	l.everyone()
	victim := l.run()
	l.shoal("wait")
	l.write("more.yaml", "extends: spec.yaml\nfeatures:\n  again: {op: count, where: amount > 0}\n")
	stop := l.start(2000, 0.1)
	replay := l.command(binary, "replay", "--spec", "more.yaml", "--generation", "more", "--carry")
	l.ok(replay.Start())
	l.eventually("the candidate is in the catalog", func() bool { return len(l.status().Generations) == 2 })
	l.ok(victim.Process.Kill())
	l.ok(replay.Process.Kill())
	_, _ = victim.Wait(), replay.Wait()
	l.run()
	l.shoal("replay", "--spec", "more.yaml", "--generation", "more", "--carry")
	l.shoal("promote", "--spec", "more.yaml", "--generation", "more")
	stop()
	l.check()
	want := map[string]map[string]float64{}
	for user, orders := range l.orders {
		want[fmt.Sprint("u", user)] = map[string]float64{"again": orders}
	}
	l.wantFeatures("out", want)
}

func TestAUserSaysWhenTheyEnteredEachSegment(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(150, 0)...)
	s.run()
	s.shoal("wait")
	s.send(s.order("u7", opening.AddDate(0, 0, 2), 600))
	s.shoal("wait")
	var user struct {
		Entered map[string]struct {
			At           time.Time
			PreviousName string `json:"previous_name"`
		}
	}
	s.ok(json.Unmarshal([]byte(s.shoal("user", "u7", "--json")), &user))
	tier, pace := user.Entered["tier"], user.Entered["pace"]
	if !tier.At.Equal(opening.AddDate(0, 0, 2)) || tier.PreviousName != "low" {
		t.Errorf("u7 entered their tier as %+v", tier)
	}
	if !pace.At.Equal(opening) || pace.PreviousName != "" {
		t.Errorf("u7 entered their pace as %+v", pace)
	}
	if shown := s.shoal("user", "u7"); !strings.Contains(shown, "since 2024-03-03T12:00:00Z, before that in s1 low") {
		t.Errorf("`user` shows:\n%s", shown)
	}

	s.shoal("export", "--out", "list", "--segment", "tier=high", "--segment", "pace=active")
	want := []string{
		"u7,tier,s3,2024-03-03T12:00:00Z,s1,low",
		"user,segmentation,segment,entered_at,previous,previous_name",
	}
	if got := s.sortedRows("list/entered.csv", "pace"); !slices.Equal(got, want) {
		t.Errorf("the export has %q", got)
	}
	s.shoal("export", "--out", "list", "--segment", "tier=s2", "--segment", "tier=s3")
	if users := len(s.column("list", "spend")); users != 52 {
		t.Errorf("%d users spend 100 or more, want 52", users)
	}
	s.refused(`did you mean "high"`, "export", "--out", "list", "--segment", "tier=hihg")
	s.refused("SEGMENTATION=ID", "export", "--out", "list", "--segment", "high")
}
