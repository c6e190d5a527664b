package learn_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
	"time"

	"shoal/internal/num"
	"shoal/internal/spec"
	"shoal/stages/assign"
	"shoal/stages/feature"
	"shoal/stages/learn"
)

// shop is a population of steady users with four habits: few or many orders, small or large. Their orders are
// Poisson arrivals, and a tenth of them take up another habit half way.
type shop struct {
	window       spec.Window
	span, period time.Duration
	// few and many are orders in a window.
	few, many    float64
	small, large float64
}

type order struct {
	at     time.Duration
	amount float64
}

type shopper struct {
	id           string
	first, final int
	orders       []order
	// seen counts the orders that the run has passed.
	seen int
	// These record what was published.
	segment [1]assign.ID
	pending [1]assign.Pending
	moves   int
	movedAt time.Duration
}

var shopSchema = feature.Schema{{Name: "orders"}, {Name: "spend", Index: 1}, {Name: "recency", Index: 2}}

const day = 24 * time.Hour

// Times count from the start of a window's worth of history, and the run lasts 110 days for a window of 30.
func (s shop) start() time.Duration  { return s.span }
func (s shop) end() time.Duration    { return s.start() + s.span*11/3 }
func (s shop) change() time.Duration { return (s.start() + s.end()) / 2 }

func (s shop) shoppers(count int, seed uint64) []*shopper {
	random := rand.New(rand.NewPCG(seed, 0))
	var all []*shopper
	for i := range count {
		u := &shopper{id: fmt.Sprintf("u%05d", i), first: i % 4, final: i % 4}
		if i/4%10 == 0 {
			u.final = (u.first + 1 + i/40%3) % 4
		}
		u.orders = append(s.orders(random, u.first, 0, s.change()), s.orders(random, u.final, s.change(), s.end())...)
		all = append(all, u)
	}
	return all
}

func (s shop) orders(random *rand.Rand, habit int, from, to time.Duration) (orders []order) {
	gap, amount := float64(s.span)/[]float64{s.few, s.many}[habit%2], []float64{s.small, s.large}[habit/2]
	for at := from; ; {
		at += time.Duration(gap * random.ExpFloat64())
		if at >= to {
			return orders
		}
		orders = append(orders, order{at, amount * math.Exp(0.3*random.NormFloat64())})
	}
}

func (s shop) values(u *shopper, at time.Duration) feature.Values {
	known := u.orders[:sort.Search(len(u.orders), func(i int) bool { return u.orders[i].at > at })]
	if len(known) == 0 {
		return feature.Values{Numbers: make([]float64, 3)}
	}
	oldest, count, spend := at.Truncate(s.period)+s.period-s.span, 0.0, 0.0
	for i := len(known) - 1; i >= 0 && known[i].at >= oldest; i-- {
		count, spend = count+1, spend+known[i].amount
	}
	return feature.Values{Active: true, Numbers: []float64{count, spend, (at - known[len(known)-1].at).Hours() / 24}}
}

// shopRun drives a learner and an assigner as a pipeline does.
type shopRun struct {
	shop
	*testing.T
	users    []*shopper
	learner  *learn.Learner
	set      *assign.Set
	assigner *assign.Assigner
}

func (s shop) newRun(t *testing.T, segmentation string, users int) *shopRun {
	t.Helper()
	parsed, err := spec.Parse("shop.yaml", fmt.Appendf(nil, `
name: shop
sources: {orders: {topic: orders, user: user, time: at, fields: {amount: number}}}
features:
  orders: {op: count, window: %[1]d %[2]s}
  spend: {op: sum, of: amount, window: %[1]d %[2]s}
  recency: {op: days_since_last}
segmentations: {s: {features: [orders, spend, recency], %[3]s}}`, s.window.Periods, s.window.Unit, segmentation), nil)
	if err != nil {
		t.Fatal(err)
	}
	r := &shopRun{shop: s, T: t, users: s.shoppers(users, 1)}
	r.learner, err = learn.New(parsed, shopSchema)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// play sweeps 440 times, and refits at every sixteenth. A live run also scores each user at each of their orders.
func (r *shopRun) play(live bool) {
	step := r.span / 120
	for sweep, at := 0, r.start(); at <= r.end(); sweep, at = sweep+1, at+step {
		for _, u := range r.users {
			for ; u.seen < len(u.orders) && u.orders[u.seen].at < at; u.seen++ {
				if live && sweep > 0 {
					r.score(u, u.orders[u.seen].at)
				}
			}
		}
		if sweep%16 == 0 {
			r.learn(at)
		}
		for _, u := range r.users {
			r.score(u, at)
		}
	}
}

func (r *shopRun) learn(at time.Duration) {
	var sample []feature.User
	for _, u := range r.users {
		sample = append(sample, feature.User{ID: u.id, Values: r.values(u, at)})
	}
	r.set = r.learner.Step(sample, nil, at.Microseconds()).Set
	var err error
	r.assigner, err = r.set.Bind(shopSchema, []string{"s"})
	if err != nil {
		r.Fatal(err)
	}
}

func (r *shopRun) score(u *shopper, at time.Duration) {
	values, before := r.values(u, at), u.segment[0]
	r.assigner.Settle(nil, &values, at.Microseconds(), u.segment[:], u.pending[:], u.segment[:])
	if u.segment[0] != before && before != 0 {
		u.moves, u.movedAt = u.moves+1, at
	}
}

// movesOfSteadyUsers is their mean.
func (r *shopRun) movesOfSteadyUsers() float64 {
	var moves num.Moments
	for _, u := range r.users {
		if u.first == u.final {
			moves.Add(float64(u.moves))
		}
	}
	return moves.Mean
}

// followed returns the share of the users with a new habit who end in its segment, and the times in windows until
// their last move, by their first habit. A habit's segment is the one that holds most of its users.
func (r *shopRun) followed() (share float64, delays [4][]float64) {
	var members [4]map[assign.ID]int
	var segmentOf [4]assign.ID
	for _, u := range r.users {
		if members[u.first] == nil {
			members[u.first] = map[assign.ID]int{}
		}
		counts := members[u.first]
		counts[u.segment[0]]++
		if counts[u.segment[0]] > counts[segmentOf[u.first]] {
			segmentOf[u.first] = u.segment[0]
		}
	}
	if distinct(segmentOf[:]) != 4 {
		r.Errorf("the habits have the segments %v", segmentOf)
	}
	changers := 0.0
	for _, u := range r.users {
		if u.first == u.final {
			continue
		}
		changers++
		if u.segment[0] == segmentOf[u.final] {
			delays[u.first] = append(delays[u.first], float64(u.movedAt-r.change())/float64(r.span))
		}
	}
	return float64(len(slices.Concat(delays[:]...))) / changers, delays
}

func median(values ...[]float64) float64 {
	all := slices.Sorted(slices.Values(slices.Concat(values...)))
	return all[len(all)/2]
}
