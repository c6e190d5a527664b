package e2e_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/twmb/franz-go/pkg/kgo"

	"shoal/internal/connect"
	"shoal/internal/num"
	"shoal/internal/testenv"
)

var soak = flag.Duration("soak", 0, "how long TestSoak runs")

const (
	// A user stays for soakStay days and leaves the windows 30 days later, so the population is steady from day 90.
	soakJoiners, soakStay, soakWarmUp = 100, 60, 100
	soakOrders                        = 1000 // a day
	soakDay                           = time.Second
)

const soakSpec = `
name: NAME
shards: 6
interval: 20s
sources:
  orders: {topic: NAME, user: user, time: at, id: order, fields: {amount: number, item: text}}
features:
  orders: {op: count, window: 30d}
  spend: {op: sum, of: amount, window: 30d}
  largest: {op: max, of: amount, window: 30d}
  items: {op: count, by: item, window: 30d}
segmentations:
  value: {method: kmeans, features: [orders, spend], k: 3}
  tier: {method: bands, features: [largest], edges: [40], names: [small, large]}
`

// soaker lives through a simulated day each second, with one process that is never restarted.
type soaker struct {
	rig      *rig
	process  *watched
	producer *kgo.Client
	redis    redis.UniversalClient
	random   *rand.Rand
	start    time.Time
	spec     string
	live     string
	readings map[soakMeasure][]float64
}

// TestSoak reports whether memory and Redis level off while users come and go, orders are amended,
// users are erased, and the spec is edited in place and by replays.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("`make soak` runs this")
	}
	env, days := testenv.Servers(t), int(*soak/soakDay)
	if !env.Real || days < 2*soakWarmUp {
		t.Fatalf("the soak needs real servers, and at least %v", 2*soakWarmUp*soakDay)
	}
	s := newSoaker(newLongRig(t, soakSpec, env, 2**soak+10*time.Minute), days)
	ticks := time.Tick(soakDay)
	for day := range days {
		<-ticks
		s.liveThrough(day)
		s.process.wantRunning()
		if day >= soakWarmUp && day%5 == 0 {
			s.measure()
		}
	}
	t.Logf("%d simulated days, with %d orders", days, days*soakOrders)
	s.judge()
	s.rig.shoal("pin") // or a refit could move users between the export and the reading of the changes
	s.rig.shoal("wait")
	s.rig.shoal("export", "--out", "out")
	s.rig.wantChangesToMatch("out")
}

func newSoaker(r *rig, days int) *soaker {
	s := &soaker{
		rig: r, random: rand.New(rand.NewPCG(3, 5)), start: time.Now().AddDate(0, 0, -days-1),
		spec: strings.ReplaceAll(soakSpec, "NAME", r.name), live: "g1", readings: map[soakMeasure][]float64{},
	}
	r.createSource(4)
	var err error
	s.producer, err = kgo.NewClient(kgo.SeedBrokers(r.env.Brokers...), kgo.DefaultProduceTopic(r.name))
	r.ok(err)
	r.Cleanup(s.producer.Close)
	s.redis, err = connect.Redis{URL: r.env.Redis}.Open(r.ctx)
	r.ok(err)
	r.Cleanup(func() { r.ok(s.redis.Close()) })
	s.process = r.watch("--log-level", "warn", "--pprof")
	r.shoal("wait")
	return s
}

func (s *soaker) someone(day int) int {
	return max(0, day-s.random.IntN(soakStay))*soakJoiners + s.random.IntN(soakJoiners)
}

func (s *soaker) liveThrough(day int) {
	var records []*kgo.Record
	for i := range soakOrders {
		user, at := s.someone(day), s.start.AddDate(0, 0, day).Format(time.RFC3339)
		// The catalogue turns over too, and every tenth order is amended. Ids keep one length, or rows would grow.
		for range 1 + num.OneIf(i%10 == 0) {
			records = append(records, kgo.SliceRecord(fmt.Appendf(nil,
				`{"user":"u%07d","at":%q,"order":"o%05d-%03d","amount":%d,"item":"i%05d"}`,
				user, at, day, i, 1+user%3*20+s.random.IntN(20), day+s.random.IntN(50))))
		}
	}
	s.rig.ok(s.producer.ProduceSync(s.rig.ctx, records...).FirstErr())
	switch {
	case day%180 == 90:
		s.edit("{op: max,", "{op: min,")
		candidate := fmt.Sprint("day", day)
		s.rig.shoal("replay", "--generation", candidate)
		s.rig.shoal("promote", "--generation", candidate)
		s.rig.shoal("drop", "--generation", s.live)
		s.live = candidate
	case day%60 == 45:
		s.edit("k: 3", "k: 4")
		s.rig.shoal("apply")
	case day%7 == 6:
		s.rig.shoal("forget", fmt.Sprintf("u%07d", day*soakJoiners-soakJoiners))
	}
}

// edit changes one to the other, or back.
func (s *soaker) edit(one, other string) {
	s.spec = strings.NewReplacer(one, other, other, one).Replace(s.spec)
	s.rig.write("spec.yaml", s.spec)
}
