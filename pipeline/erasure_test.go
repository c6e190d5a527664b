package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/pipeline/admin"
	"shoal/pipeline/kafka"
	"shoal/pipeline/topology"
	"shoal/stages/fold"
)

// Erasures arrive late when a running pipeline is told which one it succeeds.
func TestEventsAfterALateErasureAreStoredHoweverMany(t *testing.T) {
	// Nobody has a segment, since a move would store the row anyway.
	r := newRig(t, "shards: 4", "shards: 1",
		"kmeans, features: [basket], k: 3, scale: none", "bands, rules: {vip: {when: spend > 1000}}")
	var orders []*kgo.Record
	var erasures []kafka.Message
	for i := range 6000 { // with such long ids, the rows are more than one flush holds
		user := fmt.Sprintf("%0200d", i)
		orders = append(orders, r.order(user, start, float64(i%3*100)))
		erasure := fold.NewErasure([]byte(user), start.Add(-time.Hour).UnixMicro())
		erasures = append(erasures, topology.ErasureMessage(erasure))
	}
	r.send(orders...)
	r.serve()
	r.wait()
	_, err := r.Admin.Kafka.WriteLedger(r.ctx, r.name, erasures...)
	r.ok(err)
	r.forget("nobody") // returns once the earlier erasures have been applied too
	r.wantTotals("")
}

func TestARetryDoesNotBringAForgottenUserBack(t *testing.T) {
	r := newRig(t, priced("{topic: NAME-prices}")...)
	prices := r.name + "-prices"
	r.ok(r.kafka.CreateTopic(r.ctx, kafka.TopicSpec{Name: prices, Partitions: 1}))
	r.send(&kgo.Record{Topic: prices, Key: []byte("tea"), Value: []byte("free")})
	r.serve()
	ahead := time.Now().Add(5 * time.Hour).Format(time.RFC3339)
	for _, user := range []string{"ana", "bo"} {
		r.send(r.raw(0, fmt.Sprintf(`{"user":%q,"at":%q,"item":"tea"}`, user, ahead)))
	}
	r.wait()
	r.forget("ana")

	r.send(&kgo.Record{Topic: prices, Key: []byte("tea"), Value: []byte("2")})
	r.buy("cy", "tea", 2)
	retried, err := r.Admin.RetryDeadLetters(r.ctx, r.spec)
	r.ok(err)
	if retried.Accepted == 0 {
		t.Fatalf("nothing was retried: %+v", retried)
	}
	r.wait()
	r.totals["bo"] = [2]float64{1, 2}
	r.wantTotals("")
}

func TestForgetNamesAGenerationThatCannotErase(t *testing.T) {
	r := newRig(t)
	r.send(r.shoppers(30, 300)...)
	process := r.serve()
	r.replay(admin.Replay{Generation: "broken"})
	r.ok(process.stop())
	r.ok(r.Admin.Store.Keyspace(r.view("broken").Generation).SetFailure(r.ctx, "its topic is gone"))
	_, err := r.Admin.Forget(r.ctx, "u1")
	r.refused(err, "the erasure is recorded", "generation broken has stopped: its topic is gone")
}
