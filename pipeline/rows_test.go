package pipeline_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"shoal/pipeline"
	"shoal/stages/changelog"
)

// commitHook lets a test stand around each of a client's commits.
type commitHook func(arguments []any, send func() error) error

func (h commitHook) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h commitHook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (h commitHook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	isProgress := func(argument any) bool {
		text, _ := argument.([]byte)
		return strings.Contains(string(text), `"marks":`)
	}
	return func(ctx context.Context, cmd redis.Cmder) error {
		if !slices.ContainsFunc(cmd.Args(), isProgress) {
			return next(ctx, cmd)
		}
		return h(cmd.Args(), func() error { return next(ctx, cmd) })
	}
}

// rowBytes is the size of a commit's keys and values.
func rowBytes(arguments []any) (size int64) {
	for _, argument := range arguments {
		if text, ok := argument.(*string); ok {
			size += int64(len(*text))
		}
	}
	return size
}

func TestABusyGuestsBookingsCostWhatAnyGuestsDo(t *testing.T) {
	r := newRig(t, "user: user,", "user: user, id: id,")
	var written atomic.Int64
	r.redis.AddHook(commitHook(func(arguments []any, send func() error) error {
		written.Add(rowBytes(arguments))
		return send()
	}))
	ids := 0
	book := func(user string, n int) {
		records := make([]*kgo.Record, n)
		for i := range records {
			ids++
			records[i] = r.order(user, start, 10)
			records[i].Value = fmt.Appendf(nil, `{"id":%d,%s`, ids, records[i].Value[1:])
		}
		r.send(records...)
	}
	book("usual", 500)
	book("busy", 20_000)
	r.serve()
	r.settle()
	costOf := func(user string) int64 {
		written.Store(0)
		for range 5 {
			book(user, 1)
			r.wait()
		}
		return written.Load() / 5
	}
	if usual, busy := costOf("usual"), costOf("busy"); busy > 3*usual || busy > 8000 {
		t.Errorf("a booking writes %d bytes for the busy guest and %d for the other", busy, usual)
	}
	r.settle()
}

func TestManyEventsOfAUserShareAWrite(t *testing.T) {
	const users, rounds = 400, 20
	r := newRig(t, "shards: 4", "shards: 1")
	r.send(r.shoppers(users, users)...)
	var written atomic.Int64
	r.redis.AddHook(commitHook(func(arguments []any, send func() error) error {
		written.Add(rowBytes(arguments))
		return send()
	}))
	r.serve()
	r.settle()
	r.ok(r.Admin.Pin(r.ctx, "", nil))
	r.wait()

	// A round that is flushed by itself shows what one write of every row costs.
	written.Store(0)
	r.send(r.shoppers(users, users)...)
	r.wait()
	once, began := written.Swap(0), time.Now()
	for range rounds {
		folded := r.status().Events + users
		r.send(r.shoppers(users, users)...)
		r.eventually("the round is folded", func() bool { return r.status().Events == folded })
	}
	r.settle()
	// Rows are written about once a second, however slow this machine is.
	if flushes := 2 + int64(2*time.Since(began).Seconds()); written.Load() > flushes*once*3/2 {
		t.Errorf("%d rounds wrote %d bytes in %v, and one writes %d", rounds, written.Load(), time.Since(began), once)
	}
}

func TestSmallCommitsDoNotWaitOnEachOther(t *testing.T) {
	const shards = 12
	r := newRig(t, "shards: 4", fmt.Sprint("shards: ", shards))
	var slow atomic.Bool
	var inFlight atomic.Int32
	all := make(chan struct{})
	release := sync.OnceFunc(func() { close(all) })
	r.redis.AddHook(commitHook(func(_ []any, send func() error) error {
		if slow.Load() && inFlight.Add(1) == shards {
			slow.Store(false)
			release()
		}
		if slow.Load() {
			select {
			case <-all:
			case <-r.ctx.Done():
			}
		}
		return send()
	}))
	r.send(r.shoppers(300, 300)...)
	r.serve()
	r.settle()
	slow.Store(true)
	r.send(r.shoppers(300, 300)...)
	r.eventually("every shard has a commit in flight", func() bool { return !slow.Load() })
	r.settle()
}

func TestRowsLeftUnwrittenByACrashAreRedone(t *testing.T) {
	r := newRig(t, "shards: 4", "shards: 1")
	r.send(r.shoppers(600, 600)...)
	first := r.serve()
	r.settle()
	r.ok(r.Admin.Pin(r.ctx, "", nil))
	before := count(r.settle(), "")
	r.ok(first.stop())

	// This process dies when it tries to flush, having committed the events and one user's move.
	client := r.newRedis()
	client.AddHook(commitHook(func(arguments []any, send func() error) error {
		if rowBytes(arguments) > 2000 {
			return redis.ErrClosed
		}
		return send()
	}))
	records := append(r.shoppers(600, 600), r.order("u0", start, 900))
	for _, record := range records {
		record.Partition = 0
	}
	r.send(records...)
	dying := pipeline.Open(r.name, r.kafka, client, zap.NewNop())
	r.refused(dying.Serve(r.ctx, r.spec, pipeline.Options{}), redis.ErrClosed.Error())
	if status, stored := r.status(), r.users("")["u1"]; status.Events == 600 || stored.features["orders"] != 1 {
		t.Fatalf("nothing is left to redo: %d events, and u1 has %v", status.Events, stored.features)
	}
	r.serve()
	if changes := r.settle(); count(changes, "") != before+1 || r.status().Events != 1201 {
		t.Errorf("%d new changes, %d events", count(changes, "")-before, r.status().Events)
	}
}

// backUp returns a function that puts the pipeline's hashes back as they are now. The rest is the dashboard's history.
func (r *rig) backUp() (restore func()) {
	backup := map[string]map[string]string{}
	for _, key := range r.keys("") {
		if r.redis.Type(r.ctx, key).Val() == "hash" {
			backup[key] = r.redis.HGetAll(r.ctx, key).Val()
		}
	}
	return func() {
		r.deleteKeys(r.keys(""))
		for key, fields := range backup {
			r.ok(r.redis.HSet(r.ctx, key, fields).Err())
		}
	}
}

func TestARestoreTellsConsumersNothingThatIsNotNews(t *testing.T) {
	r := newRig(t, "method: kmeans, features: [basket], k: 3, scale: none",
		"method: bands, features: [spend], edges: [500, 1500]")
	r.send(r.shoppers(90, 270)...)
	first := r.serve()
	r.settle()
	r.ok(first.stop())
	restore := r.backUp()

	second := r.serve()
	for range 3 {
		r.send(r.shoppers(150, 450)...)
		r.settle()
	}
	for _, user := range []string{"u5", "u7"} {
		r.forget(user)
		delete(r.totals, user)
	}
	r.send(r.order("u7", time.Now().Add(time.Second), 2000))
	before := r.settle()
	r.ok(second.stop())

	restore()
	r.send(r.order("u0", start, 5000), r.order("newcomer", start, 10))
	r.serve()
	after := r.settle()
	for user, messages := range after {
		news := messages[len(before[user]):]
		switch {
		case user == "u0" && len(news) == 1 && news[0].Cause == changelog.Resync:
		case user == "newcomer" && len(news) == 1 && news[0].Cause == changelog.First:
		case user == "u0" || user == "newcomer" || len(news) > 0:
			t.Errorf("%s: %+v", user, news)
		}
	}
}

func TestASweepOutlastsARedisThatReordersItsHashes(t *testing.T) {
	const users = 1500
	r := newRig(t, "shards: 4", "shards: 1", "method: kmeans, features: [basket], k: 3, scale: none",
		"method: bands, features: [recent], edges: [1]")
	r.send(r.shoppers(users, users)...)
	first := r.serve()
	r.settle()
	var later []*kgo.Record
	for range 200 {
		later = append(later, r.order("u0", start.AddDate(0, 4, 0), 10))
	}
	r.send(later...)
	r.eventually("the sweep has begun", func() bool { return count(r.changes(), changelog.Time) > 0 })
	r.ok(first.stop())
	if moved := count(r.changes(), changelog.Time); moved == users-1 {
		t.Log("the sweep was over before the restart")
	}
	r.backUp()()
	r.serve()
	if moved := count(r.settle(), changelog.Time); moved != users-1 {
		t.Errorf("%d of %d silent users moved", moved, users-1)
	}
}
