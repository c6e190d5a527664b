package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/internal/testenv"
)

const cinema = `
name: NAME
shards: 6
sources:
  starts:
    topic: NAME
    user: user
    time: at
    fields:
      edition: {from: title, lookup: LOOKUP, default: unknown}
features:
  starts: {op: count}
  unknown: {op: count, where: edition == "unknown"}
  editions: {op: count, by: edition}
segmentations:
  use: {method: bands, features: [starts], edges: [20]}
`

const (
	firstTitles = 100_000
	// Each edition of the catalogue adds this many titles, and changes as many.
	titlesInEdition = 2000
	viewers         = 1000
)

var catalogueLookups = map[string]string{"file": "catalogue.csv", "topic": "{topic: NAME-catalogue}"}

// catalogue is a lookup that keeps changing while viewers start its titles.
type catalogue struct {
	*rig
	client  *kgo.Client
	inTopic bool
	// editions holds the edition that last changed each title. released counts the titles that may be started.
	editions []int
	released atomic.Int64
	edition  int
	starts   [viewers]float64
}

func newCatalogue(t testing.TB, kind string) *catalogue {
	r := newLongRig(t, strings.Replace(cinema, "LOOKUP", catalogueLookups[kind], 1), testenv.Servers(t), 10*time.Minute)
	c := &catalogue{rig: r, inTopic: kind == "topic"}
	var err error
	c.client, err = kgo.NewClient(kgo.SeedBrokers(r.env.Brokers...), kgo.MaxBufferedRecords(2*firstTitles))
	r.ok(err)
	r.Cleanup(c.client.Close)
	for _, topic := range []string{r.name, r.name + "-catalogue"} {
		r.connect().create(storedTopic{Name: topic, Partitions: 3})
	}
	c.write(c.change(firstTitles))
	c.released.Store(firstTitles)
	return c
}

// change returns the titles that the next edition changes or adds.
func (c *catalogue) change(added int) (titles []int) {
	c.edition++
	for title := c.edition; title < len(c.editions); title += firstTitles / titlesInEdition {
		c.editions[title] = c.edition
		titles = append(titles, title)
	}
	for range added {
		titles = append(titles, len(c.editions))
		c.editions = append(c.editions, c.edition)
	}
	return titles
}

func (c *catalogue) write(changed []int) {
	if c.inTopic {
		var records []*kgo.Record
		for _, title := range changed {
			record := kgo.KeyStringRecord(fmt.Sprint("title-", title), fmt.Sprint(c.editions[title]))
			record.Topic = c.name + "-catalogue"
			records = append(records, record)
		}
		c.ok(c.client.ProduceSync(c.ctx, records...).FirstErr())
		return
	}
	table := []byte("title,edition\n")
	for title, edition := range c.editions {
		table = fmt.Appendf(table, "title-%d,%d\n", title, edition)
	}
	c.rig.write("catalogue.csv", string(table))
}

// release makes the next edition, and then lets viewers start its new titles.
func (c *catalogue) release() {
	c.write(c.change(titlesInEdition))
	if !c.inTopic {
		c.shoal("apply")
	}
	c.released.Store(int64(len(c.editions)))
	time.Sleep(300 * time.Millisecond) // so that each edition has an audience
}

// watch sends starts, half of them of the newest titles, until stop is called.
func (c *catalogue) watch(perSecond int) (stop func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	random := rand.New(rand.NewPCG(1, 1))
	var running sync.WaitGroup
	running.Go(func() {
		for ticks := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-ticks {
			released := int(c.released.Load())
			records := make([]*kgo.Record, perSecond/50)
			for i := range records {
				viewer, title := random.IntN(viewers), released-1-random.IntN([]int{released, titlesInEdition}[i%2])
				value := fmt.Appendf(nil, `{"user":"u%d","at":"2026-03-01","title":"title-%d"}`, viewer, title)
				records[i] = &kgo.Record{Topic: c.name, Value: value}
				c.starts[viewer]++
			}
			if err := c.client.ProduceSync(c.ctx, records...).FirstErr(); err != nil {
				c.Error("the load lost a record:", err)
			}
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	c.Cleanup(stop)
	return stop
}

// check wants every start counted once under a known edition, and an audit to find the same editions.
func (c *catalogue) check() {
	want := map[string]map[string]float64{}
	for viewer, starts := range c.starts {
		if starts > 0 {
			want[fmt.Sprint("u", viewer)] = map[string]float64{"starts": starts, "unknown": 0}
		}
	}
	c.shoal("wait")
	c.shoal("export", "--out", "out", "--vectors")
	c.wantFeatures("out", want)
	seen := map[string]bool{}
	for _, row := range c.table("out/vectors.csv")[1:] {
		seen[row[2]] = true
	}
	if len(seen) != c.edition {
		c.Errorf("starts were counted under %d of %d editions", len(seen), c.edition)
	}
	c.shoal("replay", "--generation", "audit")
	c.wantFeaturesToAgree("audit")
}

func TestCountsAreExactWhileACatalogueChangesAndAProcessIsKilled(t *testing.T) {
	for kind := range catalogueLookups {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := newCatalogue(t, kind)
			victim := c.run()
			c.shoal("wait")
			stop := c.watch(1000)
			for change := range 10 {
				c.release()
				if change == 5 {
					c.ok(victim.Process.Kill())
					_ = victim.Wait()
					c.run()
				}
			}
			stop()
			c.check()
		})
	}
}

// BenchmarkCatalogue measures how long shards pause while a catalogue changes ten times under 10,000 events a second.
func BenchmarkCatalogue(b *testing.B) {
	for kind := range catalogueLookups {
		b.Run(kind, func(b *testing.B) {
			c := newCatalogue(b, kind)
			c.run()
			c.shoal("wait")
			stop := c.watch(10_000)
			c.shoal("wait")
			pause := (&load{rig: c.rig}).longestPause(func() {
				for range 10 {
					c.release()
				}
			})
			b.ReportMetric(pause.Seconds(), "s-paused")
			stop()
			c.check()
		})
	}
}
