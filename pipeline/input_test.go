package pipeline_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"shoal/pipeline/kafka"
	"shoal/pipeline/query"
	"shoal/pipeline/topology"
	"shoal/stages/changelog"
)

func TestAColdStartPublishesEachUserOnce(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(300, 6000)...)
	r.serve()
	changes := r.settle()
	if count(changes, "") != 300 || count(changes, changelog.First) != 300 {
		t.Fatalf("%d changes", count(changes, ""))
	}
	r.send(r.order("u0", start, 4000))
	moves := r.settle()["u0"]
	m := moves[len(moves)-1]
	if m.Cause != changelog.Activity || *m.From != *moves[0].To ||
		*m.To != *changes["u2"][0].To ||
		m.Why[0].Feature != "basket" ||
		*m.Name == "" {
		t.Errorf("%+v", m)
	}
}

func TestIdsAreKeptDigitForDigit(t *testing.T) {
	r := newRig(t)
	for _, id := range []string{`1780921717355446272`, `1780921717355446273`, `"007"`, `42`, `"42"`} {
		r.order(strings.Trim(id, `"`), start, 5)
		r.send(r.raw(0, `{"user":`+id+`,"at":"2019-03-01","amount":5}`))
	}
	r.serve()
	r.settle()
}

func TestAUserOnSeveralPartitionsHasOneRow(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 600)...)
	r.serve()
	r.settle()
	r.request(
		&kmsg.CreatePartitionsRequest{
			Topics:        []kmsg.CreatePartitionsRequestTopic{{Topic: r.topic, Count: 6}},
			TimeoutMillis: 10_000,
		},
	)
	r.eventually("partitions are added", func() bool { return len(r.spans(r.topic)) == 6 })
	r.client = r.newClient()
	records := r.shoppers(30, 600)
	for i, record := range records {
		record.Partition, record.Key = int32(i/7%6), []byte(fmt.Sprint(i))
	}
	r.send(records...)
	r.settle()
}

func TestBadRecordsBecomeDeadLetters(t *testing.T) {
	r := newRig(t)
	bad := map[string]string{
		`not json`:                                      "malformed",
		`{"user":"a","at":"2019-03-01"`:                 "malformed",
		`{"at":"2019-03-01","amount":1}`:                "no_user",
		`{"user":"a","at":"2019-03-01","amount":"NaN"}`: "bad_value",
		`{"user":"a","at":"2019-03-01","amount":1e999}`: "bad_value",
		`{"user":"a","at":"2099-03-01","amount":1}`:     "future_time",
	}
	for value := range bad {
		record := r.raw(0, value)
		record.Key, record.Headers = []byte("key"), []kgo.RecordHeader{{Key: "trace", Value: []byte("7")}}
		next := r.order("a", start, 1)
		next.Partition = 0
		r.send(record, next)
	}
	r.send(&kgo.Record{Topic: r.topic, Key: []byte("a")}, r.raw(1, ""),
		r.raw(1, `{"user":"a","at":"2019-03-01","amount":-1}`))
	r.serve()
	r.settle()
	got := map[string]string{}
	for i, record := range r.read(topology.DeadLettersTopic(r.name)) {
		got[string(record.Value)] = headerOf(record, topology.CauseHeader)
		if string(record.Key) != "key" || headerOf(record, "trace") != "7" ||
			headerOf(record, topology.OffsetHeader) != fmt.Sprint(2*i) {
			t.Errorf("%s lost its key, headers or position: %v", record.Value, record.Headers)
		}
	}
	if !maps.Equal(got, bad) {
		t.Errorf("%v", got)
	}
	tally := r.status().Records
	if tally.Accepted != 6 || tally.Skipped != 2 || tally.Filtered != 1 || tally.DeadLetters() != 6 {
		t.Errorf("%+v", tally)
	}
	groups, err := r.Query.DeadLetters(r.ctx, 1)
	if err != nil || len(groups) != 4 || groups[0].Count != 2 || len(groups[0].Examples) != 1 {
		t.Errorf("%+v, %v", groups, err)
	}
}

func TestAbortedRecordsNeverCount(t *testing.T) {
	r := newRig(t)
	producer := r.newClient(kgo.TransactionalID(r.name))
	for _, commit := range []kgo.TransactionEndTry{kgo.TryCommit, kgo.TryAbort, kgo.TryCommit} {
		records := []*kgo.Record{r.raw(0, `{"user":"u0","at":"2019-03-01","amount":999}`), r.raw(1, `junk`)}
		if commit {
			records = r.shoppers(9, 30)
		}
		r.ok(producer.BeginTransaction())
		r.ok(producer.ProduceSync(r.ctx, records...).FirstErr())
		r.ok(producer.EndTransaction(r.ctx, commit))
	}
	r.eventually("the markers are written", func() bool {
		for _, span := range r.spans(r.topic) {
			if span.Stable != span.End {
				return false
			}
		}
		return true
	})
	r.serve()
	r.settle()
	if status := r.status(); status.Lag != (query.Lag{}) || status.Records.DeadLetters() != 0 {
		t.Errorf("%+v", status)
	}
	spans := r.spans(r.topic)
	r.eventually("the group's lag is 0", func() bool {
		committed, err := r.committed(topology.RouterGroup(r.name, "g1"))
		r.ok(err)
		return maps.EqualFunc(committed, spans, func(offset int64, span kafka.Span) bool { return offset == span.End })
	})
}

func TestAnEventSlightlyAheadCountsAndMovesNobodyElse(t *testing.T) {
	r := newRig(t)
	now := time.Now()
	r.send(r.order("a", now.Add(-time.Minute), 1), r.order("b", now.Add(2*time.Hour), 1))
	r.serve()
	r.settle()
	if clock := r.status().Clock; clock.After(time.Now()) || clock.Before(now.Add(-2*time.Minute)) {
		t.Errorf("the clock is at %v", clock)
	}
}

func TestOldLateAndMistypedDatesEmptyNoWindow(t *testing.T) {
	r := newRig(t)
	records := r.shoppers(30, 720)
	late := r.order("u1", start.AddDate(0, -1, 0), 50)
	for _, record := range records {
		record.Partition = 0 // partition 1 is a month behind, and 2 is idle
	}
	late.Partition = 1
	typo := r.order("typo", start.AddDate(6, 0, 0), 10)
	typo.Partition = 0
	r.send(append(records, typo)...)
	r.serve()
	r.wait()
	r.send(late)
	r.settle()
	for user, u := range r.users("") {
		if u.features["recent"] != u.features["spend"] {
			t.Errorf("%s has %v", user, u.features)
		}
	}
	if clock := r.status().Clock; !clock.Equal(start.Add(719 * time.Hour)) {
		t.Errorf("the clock is at %v", clock)
	}
}

func TestARenamedFieldRaisesAnAlarmAndHoldsTheClock(t *testing.T) {
	r := newRig(t, "shards: 4", "shards: 4\nclock: wall")
	r.send(r.shoppers(9, 90)...)
	r.serve()
	r.wait()
	var renamed []*kgo.Record
	for range 200 {
		renamed = append(renamed, r.raw(0, `{"user":"u1","at":"2019-03-01","total":5}`))
	}
	r.send(renamed...)
	r.wait()
	before := r.status()
	r.wait()
	after := r.status()
	if len(after.Alarms) != 1 || !strings.Contains(after.Alarms[0], "missing_field") || !after.Clock.Equal(before.Clock) {
		t.Fatalf("%+v", after)
	}
	r.send(r.shoppers(9, 9)...)
	r.settle()
	if after := r.status(); len(after.Alarms) > 0 || !after.Clock.After(before.Clock) {
		t.Errorf("%+v", after)
	}
}
