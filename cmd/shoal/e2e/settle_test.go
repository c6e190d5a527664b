package e2e_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"shoal/internal/testenv"
	"shoal/pipeline/query"
)

func (s *store) pending(user string) map[string]query.PendingMove {
	s.Helper()
	var found query.User
	s.ok(json.Unmarshal([]byte(s.shoal("user", user, "--json")), &found))
	return found.Pending
}

func TestAPendingMoveShowsSurvivesARestartAndIsMadeByASweep(t *testing.T) {
	s := newStore(t, "names: [low, mid, high]", "names: [low, mid, high], settle: 3d")
	s.send(s.everyone(5, 0)...)
	process := s.run()
	s.shoal("wait")
	news := s.follow()
	day := func(n int) time.Time { return opening.AddDate(0, 0, n) }

	s.send(s.order("u1", day(1), 200))
	s.shoal("wait")
	s.stop(process)
	s.run()
	s.send(s.order("u2", day(3), 1))
	s.shoal("wait")
	move, said := s.pending("u1")["tier"], s.shoal("user", "u1")
	if changes := news(); len(changes) > 0 || move.Name != "mid" || !move.Due.Equal(day(4)) {
		t.Fatalf("%+v was published, and the pending move is %+v", changes, move)
	}
	s.wantPhrases(said, "pending: moves to s2 mid")

	s.send(s.order("u2", day(4), 1))
	s.shoal("wait")
	want := []published{{User: "u1", Segmentation: "tier", From: "s1", To: "s2", Name: "mid", Cause: "activity"}}
	if changes := news(); !slices.Equal(changes, want) || len(s.pending("u1")) > 0 {
		t.Errorf("%+v was published, and %+v is still pending", changes, s.pending("u1"))
	}
}

const valueSegments = "  value: {features: [spend], k: 2}\n  pace:"

func TestAFirstModelWaitsForEnoughUsers(t *testing.T) {
	s := newStore(t, "  pace:", valueSegments)
	s.send(s.everyone(18, 0)...)
	s.run()
	s.shoal("wait")
	if early := s.lookUp("u1"); early.Segments["value"] != "" || early.Segments["tier"] == "" {
		t.Fatalf("with 18 users, u1 is in %v", early.Segments)
	}
	s.wantPhrases(s.shoal("status"), "value: waits until it has 20 users")
	s.send(s.everyone(20, 0)...)
	s.shoal("wait")
	if s.lookUp("u1").Segments["value"] == "" {
		t.Error("with 20 users, u1 has no segment")
	}
}

func TestNamesGivenInAFileRunGoLive(t *testing.T) {
	s := newStore(t, "  pace:", valueSegments)
	orders := s.everyone(100, 0)
	var lines strings.Builder
	for _, order := range orders {
		fmt.Fprintf(&lines, "%s\n", order.Value)
	}
	s.write("orders.jsonl", lines.String())
	s.shoal("segment", "orders.jsonl", "--out", "trial")
	var id string
	for _, row := range s.table("trial/assignments.csv") {
		if row[0] == "u100" && row[1] == "value" {
			id = row[2]
		}
	}
	s.shoal("name", "value", id, "Big spenders", "--model", "trial/model.json")

	s.send(orders...)
	s.run()
	s.shoal("wait")
	s.shoal("pin", "trial/model.json")
	s.shoal("unpin")
	if name := s.lookUp("u100").Names["value"]; name != "Big spenders" {
		t.Errorf("the biggest spender is in %q", name)
	}
}

var steadyUsers = flag.Int("steady-users", 0, "how many steady users to follow through 110 days of a live pipeline")

func TestSteadyUsersAreCalmInALivePipeline(t *testing.T) {
	if *steadyUsers == 0 {
		t.Skip("it takes minutes; give -steady-users")
	}
	spec := storeSpec[:strings.Index(storeSpec, "features:")] + `
features:
  orders: {op: count, window: 30 days}
  spend: {op: sum, of: amount, window: 30 days}
  recency: {op: days_since_last}
segmentations:
  value: {features: [orders, spend, recency], k: 4}
`
	r := newLongRig(t, spec, testenv.Servers(t), 30*time.Minute)
	s := &store{rig: r, servers: r.connect()}
	s.servers.create(storedTopic{Name: r.name, Partitions: 3})
	random := rand.New(rand.NewPCG(1, 0))
	for day := range 140 {
		var orders []storedRecord
		for user := range *steadyUsers {
			rate, amount := []float64{0.15, 1}[user%2], []float64{15, 200}[user/2%2]
			for part := random.ExpFloat64() / rate; part < 1; part += random.ExpFloat64() / rate {
				at := opening.Add(time.Duration((float64(day) + part) * 24 * float64(time.Hour)))
				orders = append(orders, s.order(fmt.Sprint("u", user), at, amount*math.Exp(0.3*random.NormFloat64())))
			}
		}
		s.send(orders...)
		if day == 29 {
			s.run()
		}
		if day >= 29 {
			s.shoal("wait")
		}
	}
	moves := 0.0
	for _, change := range s.changes() {
		if change.From != nil {
			moves++
		}
	}
	each := moves / float64(*steadyUsers)
	t.Logf("%.2f moves a user", each)
	if each > 0.3 {
		t.Error("want at most 0.3")
	}
}
