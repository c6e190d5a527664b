package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestAnOpenTransactionHoldsTheClockAndShowsAsLag(t *testing.T) {
	s := newStore(t)
	onePartitionEach := func(day int) []storedRecord {
		records := s.everyone(40, day)
		for i := range records {
			records[i].Partition = int32(i % 2)
		}
		return records
	}
	s.send(onePartitionEach(0)...)
	s.run()
	s.shoal("wait")
	news := s.follow()

	slow := s.kafkaClient(kgo.TransactionalID(s.name), kgo.TransactionTimeout(5*time.Minute))
	s.ok(slow.BeginTransaction())
	held := &kgo.Record{Topic: s.name, Partition: 1, Value: s.order("u2", opening, 0).Value}
	s.ok(slow.ProduceSync(s.ctx, held).FirstErr())
	for day := 1; day <= 9; day++ {
		s.send(onePartitionEach(day)...)
	}
	s.refused(s.name+"[1]", "wait", "--timeout", "3s")
	status := s.status()
	if status.Lag.Records < 181 || !status.Clock.Equal(opening) || !strings.Contains(s.shoal("status"), s.name+"[1]") {
		t.Errorf("the status is %+v", status)
	}

	s.ok(slow.EndTransaction(s.ctx, kgo.TryCommit))
	s.wantTotal("orders", 401)
	for _, change := range news() {
		if change.Segmentation == "pace" {
			t.Errorf("an active user moved: %+v", change)
		}
	}
}

func TestHistoryThatFollowsATrialEventSetsTheClock(t *testing.T) {
	s := newStore(t)
	s.send(s.order("trial", time.Now(), 1))
	s.run()
	s.shoal("wait")
	for day := range 10 {
		s.send(s.everyone(30, day)...)
	}
	s.wantTotal("recent", 7*30+1)
	if clock := s.status().Clock; !clock.Equal(opening.AddDate(0, 0, 9)) {
		t.Errorf("the clock is %v", clock)
	}
}

func TestAnAuditComparesTheClocks(t *testing.T) {
	s := newStore(t)
	s.send(append(s.everyone(30, 0), s.everyone(30, 1)...)...)
	s.run()
	s.shoal("wait")
	s.shoal("replay", "--generation", "early", "--until", "2024-03-02")
	said := s.shoal("diff", "--generation", "early")
	if !strings.Contains(said, "2024-03-01") || !strings.Contains(said, "2024-03-02") {
		t.Errorf("the diff does not give both clocks:\n%s", said)
	}
}

func TestRejectsOnASideTopicDoNotHoldTheClock(t *testing.T) {
	s := newStore(t,
		"features:\n", "  side: {topic: NAME-side, user: user, time: at}\nfeatures:\n  calls: {source: side, op: count}\n",
		"{op:", "{source: orders, op:")
	s.servers.create(storedTopic{Name: s.name + "-side", Partitions: 1})
	s.send(s.everyone(30, 0)...)
	s.run()
	s.shoal("wait")
	for n := range 60 {
		s.send(storedRecord{Topic: s.name + "-side", Value: fmt.Append(nil, "not JSON ", n)})
	}
	s.shoal("wait")
	for day := 1; day <= 20; day++ {
		s.send(s.everyone(10, day)...)
	}
	s.wantTotal("recent", 7*10)
	if alarms := s.status().Alarms; len(alarms) != 1 || !strings.Contains(alarms[0], s.name+"-side") {
		t.Errorf("the alarms are %v", alarms)
	}
}
