package topology_test

import (
	"fmt"
	"testing"
	"time"

	"shoal/internal/spec"
	"shoal/pipeline/topology"
	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

func ExampleShardTopic() {
	fmt.Println(topology.ShardTopic("hotel", topology.FirstGeneration))
	fmt.Println(topology.ChangesTopic("hotel"))
	// Output:
	// shoal.hotel.g1.shards
	// shoal.hotel.changes
}

const shopSpec = `
name: shop
sources:
  orders: {user: user, time: at, fields: {amount: number}}
features:
  orders: {op: count}
  recent: {op: sum, of: amount, window: 4 days}
segmentations:
  value: {features: [recent], k: 3}
`

// FuzzShardRecord takes damaged records all the way into rows. Taking one twice must add nothing.
func FuzzShardRecord(f *testing.F) {
	s, err := spec.Parse("shop.yaml", []byte(shopSpec), nil)
	if err != nil {
		f.Fatal(err)
	}
	plan, err := aggregate.Compile(s)
	if err != nil {
		f.Fatal(err)
	}
	record, err := plan.Source(0).NewDecoder().Message([]byte(`{"user":"a","at":"2019-03-01","amount":2.5}`), 1<<62)
	if err != nil {
		f.Fatal(err)
	}
	batcher := topology.NewShardBatcher("", 1)
	batcher.Begin("orders/0/1", topology.Arrival{At: time.Unix(1, 0)})
	for offset := range int64(3) {
		event, err := plan.Pack(nil, 0, record, aggregate.Position{Offset: offset})
		if err != nil {
			f.Fatal(err)
		}
		batcher.Add(offset*200, record.User, event)
	}
	f.Add(batcher.Cut()[0].Messages[0].Value)
	f.Fuzz(func(t *testing.T, data []byte) {
		var into topology.Taken
		seen, folder := topology.Marks{}, fold.New(plan, []string{"value"})
		if _, _, err := seen.Take(&into, plan, data); err != nil {
			return
		}
		if again, _, _ := seen.Take(&into, plan, data); again > 0 {
			t.Fatalf("%d events were taken twice", again)
		}
		var batch fold.Batch
		for user, event := range into.Waiting.All {
			batch.Add(user, event)
		}
		for user, events := range batch.All() {
			_, _ = folder.Apply(user, nil, events)
			_, _, _ = folder.Read(user, data)
		}
	})
}
