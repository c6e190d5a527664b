package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// load produces unkeyed orders with franz-go's idempotent producer, and keeps its own totals.
type load struct {
	*rig
	client        *kgo.Client
	random        *rand.Rand
	orders, spend []float64
	acknowledged  atomic.Int64
}

func (r *rig) newLoad(users int, options ...kgo.Opt) *load {
	l := &load{rig: r, random: rand.New(rand.NewPCG(1, 1)), orders: make([]float64, users), spend: make([]float64, users)}
	l.orders[0], l.spend[0] = 1, 1
	r.write("first.jsonl", `{"user":"u0","at":"2026-03-01","amount":1}`)
	r.shoal("send", "first.jsonl") // which creates the topic
	var err error
	l.client, err = kgo.NewClient(append(options, kgo.SeedBrokers(r.env.Brokers...), kgo.DefaultProduceTopic(r.name),
		kgo.MetadataMinAge(time.Second), kgo.MaxBufferedRecords(50_000))...)
	r.ok(err)
	r.Cleanup(l.client.Close)
	return l
}

func (l *load) order(user int) {
	amount := float64(1+l.random.IntN(200)) / 4
	l.orders[user]++
	l.spend[user] += amount
	l.client.Produce(
		l.ctx,
		kgo.SliceRecord(fmt.Appendf(nil, `{"user":"u%d","at":"2026-03-01","amount":%v}`, user, amount)),
		func(_ *kgo.Record, err error) {
			if err != nil {
				l.Error("the load lost a record:", err)
			}
			l.acknowledged.Add(1)
		},
	)
}

func (l *load) everyone() {
	for user := range l.orders {
		l.order(user)
	}
	l.ok(l.client.Flush(l.ctx))
}

// start sends about perSecond orders a second, of which hotShare are by one user, until stop is called.
func (l *load) start(perSecond int, hotShare float64) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		// A tick that comes late is made up for, but a stall of over a second is not.
		last := time.Now()
		for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-ticks {
			passed := time.Since(last).Truncate(20 * time.Millisecond)
			last = last.Add(passed)
			for range int(float64(perSecond) * min(passed, time.Second).Seconds()) {
				if l.random.Float64() < hotShare {
					l.order(0)
				} else {
					l.order(l.random.IntN(len(l.orders)))
				}
			}
		}
	})
	l.Cleanup(func() { cancel(); running.Wait() })
	return func() {
		cancel()
		running.Wait()
		l.ok(l.client.Flush(l.ctx))
	}
}

// check compares every user's features with the input, and the changes topic with Redis.
func (l *load) check() {
	l.Helper()
	l.checkFeatures()
	l.wantChangesToMatch("out")
	l.wantOnlyNews()
}

func (l *load) checkFeatures() {
	l.Helper()
	want := map[string]map[string]float64{}
	for user, orders := range l.orders {
		if orders > 0 {
			want[fmt.Sprint("u", user)] = map[string]float64{"orders": orders, "spend": l.spend[user]}
		}
	}
	l.shoal("wait", "--timeout", "5m")
	l.shoal("export", "--out", "out")
	l.wantFeatures("out", want)
}
