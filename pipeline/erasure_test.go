package pipeline_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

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
