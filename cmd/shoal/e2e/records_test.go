package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// These tests are about records that are valid but awkward.

func TestACancellationCountsFromAnyPartition(t *testing.T) {
	s := newStore(t)
	var bookings, cancellations []storedRecord
	for n := range 1000 {
		booking := s.raw(`{"user":"u%d","id":"b%d","at":"2024-03-01","amount":10}`, n%100, n)
		booking.Timestamp = time.Now().Add(-time.Minute)
		cancellation := s.raw(`{"user":"u%d","id":"b%d","cancelled":true}`, n%100, n)
		booking.Partition, cancellation.Partition = 0, int32(n%3) // so most cancellations have the lower offset
		bookings, cancellations = append(bookings, booking), append(cancellations, cancellation)
	}
	s.send(append(bookings, s.order("other", opening, 1))...)
	s.run()
	s.wantTotal("orders", 1001)
	s.send(cancellations...)
	s.wantTotal("orders", 1)
	s.shoal("replay", "--generation", "again")
	s.wantTotal("orders", 1, "--generation", "again")
}

func TestHugeAmountsThatCancelLeaveTheRestWhole(t *testing.T) {
	s := newStore(t)
	want := map[string]float64{}
	for i, order := range [][3]int{{0, 1, 2}, {1, 0, 2}, {1, 2, 0}} {
		for j, amounts := range [][3]float64{{150, 1<<63 - 1, -(1<<63 - 1)}, {19.99, 1e15, -1e15}} {
			user := fmt.Sprint("u", i, "-", j)
			want[user] = amounts[0]
			for _, k := range order {
				s.send(s.order(user, opening, amounts[k]))
			}
		}
	}
	s.run()
	for user, spend := range s.feature("spend") {
		if spend != want[user] {
			t.Errorf("%s has spent %v, want %v", user, spend, want[user])
		}
		delete(want, user)
	}
	if len(want) > 0 {
		t.Errorf("these are missing: %v", want)
	}
}

func TestABookingThatMovesToAnotherGuestLeavesTheFirst(t *testing.T) {
	s := newStore(t, "    user: user\n", "    envelope: debezium\n    user: user\n")
	const row = `{"user":%q,"id":"b1","at":"2024-03-01","amount":10}`
	created := s.raw(`{"op":"c","after":`+row+`}`, "ana")
	moved := s.raw(`{"op":"u","before":`+row+`,"after":`+row+`}`, "ana", "bo")
	moved.Partition = created.Partition
	s.send(created, moved)
	s.run()
	if orders := s.feature("orders"); orders["ana"] != 0 || orders["bo"] != 1 {
		t.Errorf("the orders are %v", orders)
	}
}

func TestAnOversizedEventIsRejectedEverywhere(t *testing.T) {
	s := newStore(t)
	records := append(s.everyone(20, 0), s.raw(`{"user":"u1","at":"2024-03-01","amount":1,"note":%q}`, incompressible()))
	var lines []string
	for _, record := range records {
		lines = append(lines, string(record.Value))
	}
	s.write("orders.jsonl", strings.Join(lines, "\n"))
	s.send(records...)
	s.run()
	s.wantTotal("orders", 20)

	s.shoal("segment", "orders.jsonl", "--out", "file")
	if orders := sum(s.column("file", "orders")); orders != 20 {
		t.Errorf("%v orders count on files", orders)
	}
	said := s.shoal("replay", "--generation", "archived", "orders.jsonl", "--cutover", "2024-04-01")
	s.wantTotal("orders", 20, "--generation", "archived")
	if !strings.Contains(said, "2 rejected") { // once in the file, and once on the topic
		t.Errorf("the replay said: %s", said)
	}
}

// incompressible is half a megabyte of text.
func incompressible() string {
	var text strings.Builder
	for n := uint64(1); text.Len() < 500_000; n++ {
		fmt.Fprintf(&text, "%x", n*0x9e3779b97f4a7c15)
	}
	return text.String()
}

func TestARecordFromAClockInTheFutureIsADeadLetter(t *testing.T) {
	s := newStore(t)
	request := map[string]string{}
	const furthestAhead = "message.timestamp.after.max.ms"
	if s.env.Real && s.servers.knowsSetting(s.name, furthestAhead) {
		request[furthestAhead] = "9223372036854775807" // as before Kafka 4
	}
	s.servers.create(storedTopic{Name: s.name + "-lax", Partitions: 3, Configs: request})
	s.variant("spec.yaml", "topic: NAME", "topic: NAME-lax")
	future := time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)
	records := append(s.everyone(30, 0), s.order("u1", future, 1))
	records[30].Timestamp = future
	for i := range records {
		records[i].Topic += "-lax"
	}
	s.send(records...)
	s.run()
	s.wantTotal("recent", 30)
	letters := s.servers.read(s.ownTopic("dead-letters"))
	if len(letters) != 1 || !slices.Equal(letters[0].Value, records[30].Value) {
		t.Errorf("the dead letters are %v", letters)
	}
	s.shoal("replay", "--generation", "again")
	s.wantTotal("orders", 30, "--generation", "again")
}
