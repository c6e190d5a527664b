package e2e_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"
)

func TestABookingAfterAnErasureCanBeCancelled(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(5, 0)...)
	s.run()
	s.shoal("wait")
	s.shoal("forget", "u1")
	booking := s.raw(`{"user":"u1","id":"b1","at":%q,"amount":10}`, time.Now().Format(time.RFC3339Nano))
	s.send(booking)
	s.wantTotal("orders", 5)
	cancellation := s.raw(`{"user":"u1","id":"b1","cancelled":true}`)
	cancellation.Partition = booking.Partition
	s.send(cancellation)
	s.wantTotal("orders", 4)
}

func TestAnErasureCoversTheBacklogWhateverItsDates(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(5, 0)...)
	first := s.run()
	s.shoal("wait")
	s.stop(first)
	s.send(s.order("u1", time.Now().Add(9*time.Hour), 10))
	s.refused("not done", "forget", "u1", "--timeout", "2s") // the erasure is recorded, though nothing runs
	s.send(s.order("u1", time.Now(), 1000))

	s.run()
	s.wantTotal("spend", 2+3+4+5+1000)
	s.shoal("replay", "--generation", "again")
	s.wantTotal("spend", 2+3+4+5+1000, "--generation", "again")
}

func TestEventsThatArriveDuringAnErasureCount(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(5, 0)...)
	s.run()
	s.shoal("wait")
	for round := range 3 {
		var sending sync.WaitGroup
		done := make(chan struct{})
		sending.Go(func() {
			for {
				select {
				case <-done:
					return
				case <-time.After(time.Millisecond):
					s.send(s.order("u1", time.Now(), 1))
				}
			}
		})
		s.shoal("forget", "u1")
		close(done)
		sending.Wait()
		generation := fmt.Sprint("replay-", round)
		s.shoal("replay", "--generation", generation)
		live, replayed := s.feature("orders"), s.feature("orders", "--generation", generation)
		if !maps.Equal(live, replayed) || live["u1"] == 0 {
			t.Fatalf("the orders are %v, and %v in a replay", live, replayed)
		}
	}
}

func TestAnErasureFinishesADropThatWasCutShort(t *testing.T) {
	s := newStore(t)
	s.servers.needSingleRedis()
	s.send(s.everyone(5, 0)...)
	s.run()
	s.shoal("wait")
	s.shoal("replay", "--generation", "old")

	// This is all that a drop has done if it is killed at once.
	catalog := "shoal:2:{" + s.name + ":0}:catalog"
	entries := s.servers.redis.HGet(s.ctx, catalog, "catalog").Val()
	marked := strings.Replace(entries, `"name":"old",`, `"name":"old","dropping":true,`, 1)
	if marked == entries {
		t.Fatalf("the catalog is %q", entries)
	}
	s.ok(s.servers.redis.HSet(s.ctx, catalog, "catalog", marked, "revision", "cut short").Err())

	s.shoal("forget", "u1")
	if keys := s.servers.redis.Keys(s.ctx, "shoal:*:{"+s.name+":*}:old:*").Val(); len(keys) > 0 {
		t.Errorf("these keys are left: %v", keys)
	}
}

func TestForgettingManyUsersSaysWhichWereUnknown(t *testing.T) {
	s := newStore(t)
	s.send(s.everyone(9, 0)...)
	s.run()
	s.shoal("wait")
	s.write("leavers.txt", "\ufeffu3\r\n\r\n u4 \rnobody\nu3\r\n")
	var reply struct{ Forgotten, Unknown []string }
	s.ok(json.Unmarshal([]byte(s.shoal("forget", "u1", "u2", "--file", "leavers.txt", "--json")), &reply))
	if fmt.Sprint(reply.Forgotten, reply.Unknown) != "[u1 u2 u3 u4] [nobody]" {
		t.Errorf("the reply is %+v", reply)
	}
	s.wantTotal("spend", 5+6+7+8+9)

	// Shoal may not have seen an unknown user's old events yet, so they are erased too.
	s.send(s.order("nobody", opening, 100))
	s.wantTotal("spend", 5+6+7+8+9)
}

func TestASuccessorInheritsErasuresIDsAndNames(t *testing.T) {
	const learned = "  value: {method: kmeans, features: [spend], k: 2}\n  pace:"
	s := newStore(t, "  pace:", learned)
	for n := 1; n <= 200; n++ {
		s.send(s.order(fmt.Sprint("u", n), opening, float64(n%2*600+n%7+1)))
	}
	s.run()
	s.shoal("wait")
	s.shoal("forget", "u1")
	s.shoal("name", "value", s.lookUp("u3").Segments["value"], "whales")
	before := s.lookUp("u3")

	renamed := []string{"  pace:", learned, "shards: 2", "shards: 3", "name: NAME"}
	s.refused("succeeds: "+s.name, "run", s.variant("silent.yaml", append(renamed, "name: NAME-2")...))

	successor := s.variant("next.yaml", append(renamed, "name: NAME-2\nsucceeds: NAME")...)
	s.run(successor)
	s.wantTotal("orders", 199, successor)
	after := s.lookUp("u3", successor)
	if !maps.Equal(after.Segments, before.Segments) || after.Names["value"] != "whales" {
		t.Errorf("u3 was %+v, and is now %+v", before, after)
	}
	s.shoal("forget", "u2") // while both run
	s.wantTotal("orders", 198, successor)

	unrelated := s.variant("other.yaml", append(renamed, "name: NAME-3\nsucceeds: none")...)
	s.run(unrelated)
	s.wantTotal("orders", 200, unrelated)
}

func TestAPinnedClassifierNoLongerNamesAForgottenUser(t *testing.T) {
	s := newStore(t,
		"features:\n", "  labels: {topic: NAME-labels, user: user, time: at, fields: {label: text}}\nfeatures:\n",
		"{op:", "{source: orders, op:",
		"segmentations:\n", `  label: {source: labels, op: last, of: label}
segmentations:
  kind: {method: classifier, features: [spend], label: label, learner: tree}
`)
	s.servers.create(storedTopic{Name: s.name + "-labels", Partitions: 1})
	records := s.everyone(200, 0)
	for n := 2; n <= 200; n += 2 {
		label := fmt.Appendf(nil, `{"user":"u%d","at":"2024-03-02","label":"over %d"}`, n, n/101*100)
		records = append(records, storedRecord{Topic: s.name + "-labels", Value: label})
	}
	s.send(records...)
	s.run()
	s.shoal("wait")
	s.shoal("pin")
	listed := s.status().Segmentations[0].ToLabel[0]
	s.shoal("forget", listed)
	s.servers.needSingleRedis()
	for key, fields := range s.servers.keys().Hashes {
		for _, field := range fields {
			if strings.Contains(string(field[1]), `"`+listed+`"`) {
				t.Errorf("%s still names %s", key, listed)
			}
		}
	}
}
