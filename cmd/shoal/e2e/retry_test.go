package e2e_test

import (
	"encoding/json"
	"strings"
	"testing"

	"shoal/pipeline/router"
)

func (s *store) wantRetry(accepted, counted, rejected int64, flags ...string) {
	s.Helper()
	var got router.Retried
	s.ok(json.Unmarshal([]byte(s.shoal(append([]string{"dead-letters", "--retry", "--json"}, flags...)...)), &got))
	var stillRejected int64
	for _, n := range got.Rejected {
		stillRejected += n
	}
	if got.Accepted != accepted || got.Counted != counted || stillRejected != rejected {
		s.Fatalf("got %+v, want %d accepted, %d counted and %d rejected", got, accepted, counted, rejected)
	}
}

// pricedBy looks the amount up by the item. A price that is no number rejects the order.
func pricedBy(table string) []string {
	return []string{"amount: number", "amount: {type: number, from: item, lookup: {table: " + table + "}}"}
}

func (s *store) buy(item string, n int) {
	var records []storedRecord
	for i := range n {
		records = append(records, s.raw(`{"user":"u%d","at":"2024-03-01","item":%q}`, i%7, item))
	}
	s.send(records...)
}

func TestARetriedRecordCountsOnceInEveryGeneration(t *testing.T) {
	s := newStore(t, pricedBy("{tea: 1, cake: tbd, pie: tbd}")...)
	s.buy("tea", 100)
	s.buy("cake", 20)
	s.buy("pie", 3)
	s.run()
	s.wantTotal("spend", 100)
	s.wantRetry(0, 0, 23)
	s.shoal("replay", "--generation", "before")
	// A crash repeats dead letters.
	s.servers.produce(s.servers.read(s.ownTopic("dead-letters"))[:10])

	s.variant("spec.yaml", pricedBy("{tea: 1, cake: 10, pie: tbd}")...)
	s.shoal("apply")
	s.wantRetry(20, 0, 3)
	s.wantRetry(0, 20, 3)
	s.wantTotal("spend", 300)
	s.wantTotal("spend", 300, "--generation", "before")

	// The cake's price at the retry lasts, although the table moves on.
	s.variant("spec.yaml", pricedBy("{tea: 1, cake: 50, pie: 1000}")...)
	s.shoal("apply")
	s.shoal("replay", "--generation", "after")
	s.wantTotal("spend", 300, "--generation", "after")
	s.shoal("promote", "--generation", "after")
	s.wantRetry(3, 20, 0)
	for _, generation := range []string{"g1", "before", "after"} {
		s.wantTotal("spend", 3300, "--generation", generation)
	}
	s.shoal("replay", "--generation", "last")
	s.wantFeaturesToAgree("last")
	if shown := s.shoal("dead-letters"); !strings.Contains(shown, "retried since") {
		t.Errorf("the summary is:\n%s", shown)
	}
}

var (
	strict  = []string{"note: {type: text, optional: true}", "note: text"}
	widened = []string{"  spend:", "  total: {op: sum, of: amount + 0}\n  spend:"}
)

// sendSomeWithoutNotes sends 30 orders of 1 that have notes, and 9 of 100 that do not.
func (s *store) sendSomeWithoutNotes() {
	var records []storedRecord
	for i := range 30 {
		records = append(records, s.raw(`{"user":"u%d","at":"2024-03-01","amount":1,"note":"x"}`, i))
	}
	for i := range 9 {
		records = append(records, s.raw(`{"user":"u%d","at":"2024-03-01","amount":100}`, 25+i))
	}
	s.send(records...)
}

func TestARetryAddsNothingThatAReplayHasCounted(t *testing.T) {
	s := newStore(t, strict...)
	s.sendSomeWithoutNotes()
	s.run()
	s.wantTotal("spend", 30)
	s.variant("spec.yaml")
	s.refused("replay", "dead-letters", "--retry")
	s.shoal("replay", "--generation", "fixed")
	s.shoal("promote", "--generation", "fixed")
	s.wantRetry(0, 9, 0)
	s.wantTotal("spend", 930)
}

func TestARetryUsesTheEntriesThatAReplayWould(t *testing.T) {
	s := newStore(t, append(pricedBy("{tea: 1}"), strict...)...)
	s.send(s.raw(`{"user":"u0","at":"2024-03-01","item":"tea","note":"x"}`))
	s.buy("tea", 7)
	s.run()
	s.wantTotal("spend", 1)
	s.variant("spec.yaml", append(pricedBy("{tea: 100}"), strict...)...)
	s.shoal("apply")

	// The orders lacked only a note, so they keep the price that tea had when they were first read.
	s.variant("spec.yaml", pricedBy("{tea: 100}")...)
	s.shoal("replay", "--generation", "fixed", "--carry")
	s.shoal("promote", "--generation", "fixed")
	s.wantRetry(7, 0, 0)
	s.wantTotal("spend", 8)
	s.shoal("replay", "--generation", "audit")
	s.wantFeaturesToAgree("audit")
}

func TestARetryCompletesCarriedFeatures(t *testing.T) {
	s := newStore(t, strict...)
	s.sendSomeWithoutNotes()
	s.run()
	s.wantTotal("spend", 30)
	s.servers.expire(s.name) // so only the dead letters still have the first nine
	s.sendSomeWithoutNotes()
	s.wantTotal("spend", 60)

	s.variant("spec.yaml", widened...)
	s.shoal("replay", "--generation", "fixed", "--carry")
	s.shoal("promote", "--generation", "fixed")
	s.wantTotal("spend", 60)
	s.wantTotal("total", 930)
	s.refused("dead-letters --retry", "replay", "--generation", "again", "--carry")
	s.wantRetry(18, 0, 0)
	s.wantTotal("spend", 1860)
	s.wantTotal("total", 1830)

	s.shoal("replay", "--generation", "again", "--carry")
	s.shoal("promote", "--generation", "again")
	s.wantRetry(0, 18, 0)
	s.wantTotal("spend", 1860)
	s.wantTotal("total", 1830)
}
