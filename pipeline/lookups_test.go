package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline"
	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
)

// priced makes the shop look each order's amount up by its item.
func priced(lookup string) []string {
	return []string{"{amount: number}", "{amount: {type: number, from: item, default: 0, lookup: " + lookup + "}}"}
}

// buy sends an order to each partition, and expects each to count at the price.
func (r *rig) buy(user, item string, price float64) {
	r.Helper()
	for partition := range 3 {
		r.send(r.raw(partition, fmt.Sprintf(`{"user":%q,"at":"2019-03-01","item":%q}`, user, item)))
	}
	r.totals[user] = [2]float64{r.totals[user][0] + 3, r.totals[user][1] + 3*price}
	r.wait()
}

func TestAnEditedLookupAppliesToLaterRecordsAndAnAuditAgrees(t *testing.T) {
	r := newRig(t, priced("{table: {tea: 2, cake: 5}}")...)
	first := r.serve()
	r.buy("ana", "tea", 2)
	r.buy("ana", "cake", 5)
	r.buy("ana", "pie", 0)

	r.spec = r.edited(priced("{table: {tea: 3, pie: 7}}")...)
	r.ok(r.serve().stop())
	r.buy("bo", "tea", 3)
	r.buy("bo", "cake", 0)
	r.buy("bo", "pie", 7)
	r.wantTotals("")
	if edition := r.view("").Generation.Edition; edition != 0 {
		t.Errorf("the edit made edition %d, which restarts the roles", edition)
	}

	r.replay(admin.Replay{Generation: "audit"})
	r.wantTotals("audit")
	r.replay(admin.Replay{Generation: "latest", LatestLookups: true})
	if spend := r.users("latest")["ana"].features["spend"]; spend != 3*(3+7) {
		t.Errorf("at the latest prices ana spent %v", spend)
	}
	r.ok(r.Admin.Drop(r.ctx, "latest"))

	// The generations that share the versions take a later edit together, and the last of them keeps the log.
	r.ok(first.stop())
	r.spec = r.edited(priced("{table: {tea: 4}}")...)
	r.serve()
	r.buy("cy", "tea", 4)
	r.ok(r.Admin.Wait(r.ctx, "audit"))
	r.wantTotals("audit")
	r.ok(r.Admin.Drop(r.ctx, "audit"))
	if keys := r.keys(":lookup:"); len(keys) != 2 {
		t.Errorf("Redis holds %q", keys)
	}
	r.buy("cy", "pie", 0)
	r.wantTotals("")
}

func TestALookupFollowsItsTopic(t *testing.T) {
	for name, c := range map[string]struct{ lookup, value string }{
		"as text": {"{topic: NAME-prices}", "%v"},
		"as JSON": {"{topic: NAME-prices, value: price.net}", `{"price":{"net":%v}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, priced(c.lookup)...)
			prices := r.name + "-prices"
			r.refused(r.Serve(r.ctx, r.spec, pipeline.Options{}), prices, "does not exist")
			r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: prices, Partitions: 2}))
			set := func(item string, price float64) {
				record := &kgo.Record{Topic: prices, Partition: int32(len(item) % 2), Key: []byte(item)}
				if price > 0 {
					record.Value = fmt.Appendf(nil, c.value, price)
				}
				r.send(record)
			}
			set("tea", 1)
			set("tea", 2)
			set("cake", 5)
			first := r.serve()
			r.buy("ana", "tea", 2)
			set("tea", 3)
			set("cake", 0)
			r.send(&kgo.Record{Topic: prices, Partition: 1, Key: []byte("tea"), Value: []byte("\xff{")})
			r.buy("ana", "tea", 3)
			r.buy("ana", "cake", 0)

			// What is added while nothing runs is there for the backlog.
			r.ok(first.stop())
			earlier := time.Now().Add(-time.Minute)
			stale := fmt.Appendf(nil, c.value, 6)
			r.send(&kgo.Record{Topic: prices, Partition: 1, Key: []byte("pie"), Value: stale, Timestamp: earlier})
			r.send(&kgo.Record{Topic: prices, Partition: 0, Key: []byte("pie"), Value: fmt.Appendf(nil, c.value, 7)})
			r.send(r.raw(0, `{"user":"bo","at":"2019-03-01","item":"pie"}`))
			r.totals["bo"] = [2]float64{1, 7}
			r.serve()
			r.wait()
			r.wantTotals("")
			r.replay(admin.Replay{Generation: "audit"})
			r.wantTotals("audit")
		})
	}
}

func TestARebuildKnowsThatAnEditedTableHasSupersededTheFirst(t *testing.T) {
	r := newRig(t, priced("{table: {tea: 2}}")...)
	original := r.spec
	first := r.serve()
	r.buy("ana", "tea", 2)
	r.reprice("{tea: 3}")
	r.wait()
	r.ok(first.stop())
	r.deleteKeys(r.keys(""))
	plan, err := admin.Compile(original)
	r.ok(err)
	r.refused(r.Admin.Bootstrap(r.ctx, plan, admin.Accept{}), "superseded")
}
