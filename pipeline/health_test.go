package pipeline

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"shoal/stages/aggregate"
	"shoal/stages/fold"
)

func TestTheWatchdogTellsAStuckWorkerFromAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.FatalLevel)
		p := Open("shop", nil, nil, zap.New(core, zap.WithFatalHook(zapcore.WriteThenGoexit)))
		b := &build{Pipeline: p, live: true}
		if p.Ready() == nil {
			t.Error("ready before joining")
		}
		b.joined()
		b.joined()
		ctx, done := p.watch(t.Context(), "shard 3")
		defer done()

		recovery := time.Now().Add(time.Hour)
		_ = p.retry(ctx, "commit to Redis", func() error {
			if time.Now().Before(recovery) {
				return passingError{errors.New("down")}
			}
			return nil
		})
		if p.Ready() == nil || p.Alive() != nil {
			t.Errorf("in an outage: ready %v, alive %v", p.Ready(), p.Alive())
		}
		time.Sleep(3 * time.Minute)
		if p.Ready() != nil || p.Alive() == nil || logs.Len() > 0 {
			t.Errorf("stuck: ready %v, alive %v", p.Ready(), p.Alive())
		}
		time.Sleep(2 * time.Minute)
		if logs.Len() != 1 {
			t.Error("the process did not exit")
		}
	})
}

// FuzzShardRecord takes damaged records all the way into rows. Taking one twice must add nothing.
func FuzzShardRecord(f *testing.F) {
	plan := simulatedPlan(f)
	writer := newShardWriter(nil, "", 1)
	writer.begin("orders/0/1", arrival{at: time.Unix(1, 0)})
	record, err := plan.Source(0).NewDecoder().Message([]byte(`{"user":"a","at":"2019-03-01","amount":2.5}`), 1<<62)
	if err != nil {
		f.Fatal(err)
	}
	for offset := range int64(3) {
		writer.add(offset*200, record.User, aggregate.Event(plan.Pack(nil, 0, record, offset)))
	}
	f.Add(writer.shards[0].data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var waiting fold.Entries
		seen, folder := marks{}, fold.New(plan, []string{"value"})
		if _, _, err := seen.take(&waiting, plan, data); err != nil {
			return
		}
		if again, _, _ := seen.take(&waiting, plan, data); again > 0 {
			t.Fatalf("%d events were taken twice", again)
		}
		var batch fold.Batch
		for user, event := range waiting.All {
			batch.Add(user, event)
		}
		for user, events := range batch.All() {
			_, _ = folder.Apply(user, nil, events)
			_, _, _ = folder.Read(user, data)
		}
	})
}
