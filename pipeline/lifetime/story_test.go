package lifetime

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const day = 24 * time.Hour

// epoch is the time at which the simulated clock starts.
var epoch = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// story is a pipeline's first spec and all that then happens to it. It stays playable with any part left out.
type story struct {
	spec  spec
	steps []step
}

// step is one entry of `actions`, with whatever that action reads.
type step struct {
	action  string
	records []record
	user    string
	pause   time.Duration
	edges   [2]float64
	learned string
	window  window
	// either chooses between an action's two endings, such as promoting and dropping.
	either bool
	// carry makes a replay copy the aggregates that it can.
	carry bool
	// latestRates makes a replay give the whole history the present rates.
	latestRates bool
	rates       rates
}

// record is a source record. Its exported fields are its JSON.
type record struct {
	User      string    `json:"user"`
	At        time.Time `json:"at,omitzero"`
	ID        string    `json:"id,omitempty"`
	Revision  int       `json:"revision"`
	Cancelled bool      `json:"cancelled,omitempty"`
	Amount    float64   `json:"amount"`
	Tip       *float64  `json:"tip,omitempty"`
	Shop      string    `json:"shop,omitempty"`
	Tags      string    `json:"tags,omitempty"`

	topic string
	// partition is taken modulo the number that the topic has when the record is sent.
	partition int
	// fromNow, unless zero, dates the record that long after the moment at which it is sent.
	fromNow time.Duration
	// wrongClock gives the record its own date as its Kafka timestamp.
	wrongClock bool
	garbled    bool
	// rate is the entry that the lookup gives the record, once it has been sent.
	rate string
}

func (r record) value() []byte {
	value, _ := json.Marshal(r) // it has only plain fields
	if r.garbled {
		return value[1:]
	}
	return value
}

// author makes up a story.
type author struct {
	random *rand.Rand
	users  int
	// actions are those to choose from, the commoner ones more than once.
	actions []string
	// today is the date that the history has reached, and wall is about what the wall clock will say by then.
	today, wall time.Time
	booked      []record
	forgotten   []string
}

func newStory(seed uint64) story {
	random := rand.New(rand.NewPCG(seed, 0))
	a := &author{random: random, users: pick(random, 3, 12, 12, 60), wall: epoch}
	a.today = epoch.Add(-time.Duration(pick(random, 5, 60, 150, 400)) * day)
	s := story{spec: randomSpec(random)}
	a.actions = []string{
		"send", "send", "send", "send", "bad burst", "open transaction", "downtime", "add partitions", "second process",
		"forget", "forget", "edit", "old process", "name", "replay", "audit", "restore", "empty Redis",
	}
	if s.spec.ratesFrom != "" {
		a.actions = append(a.actions, "change rates", "change rates", "replay", "audit")
	}
	if s.spec.ratesFrom != "" && !s.spec.expires { // a retry may rightly bring back a version whose id has expired
		a.actions = append(a.actions, "retry", "retry", "retry")
	}
	if s.spec.predicts {
		a.actions = append(a.actions, "audit", "audit")
		a.users = max(a.users, 24) // or there would seldom be enough to learn from
	}
	if random.IntN(6) == 0 { // somebody tries the pipeline out before its history is loaded
		trial := a.event(orders)
		trial.fromNow = -time.Minute
		s.steps = append(s.steps, step{action: "send", records: []record{trial}})
	}
	history := a.period(a.users * 4)
	if s.spec.expires { // nothing expires until there are over 100 events
		history = slices.Concat(history, a.period(60), a.period(60))
	}
	s.steps = append(s.steps, step{action: "send", records: history})
	for range 2 + random.IntN(4) {
		s.steps = append(s.steps, a.step())
	}
	return s
}

func (a *author) step() step {
	s := step{
		action:  pick(a.random, a.actions...),
		rates:   randomRates(a.random),
		user:    a.user(),
		edges:   randomEdges(a.random),
		learned: randomLearned(a.random),
		window:  randomWindow(a.random),
		either:  a.random.IntN(2) == 0,
	}
	s.carry = s.action == "replay" && a.random.IntN(3) == 0
	s.latestRates = s.action == "replay" && !s.carry && a.random.IntN(2) == 0
	switch s.action {
	case "downtime":
		s.pause = time.Duration(1+a.random.IntN(60*24)) * time.Hour
		a.wall = a.wall.Add(s.pause)
	case "bad burst":
		topic := pick(a.random, topics...)
		for range 60 {
			s.records = append(s.records, record{topic: topic, garbled: true})
		}
		return s
	case "forget":
		s.records = a.aroundErasure(s.user)
		return s
	}
	s.records = a.period(a.random.IntN(40))
	return s
}

func (a *author) user() string { return fmt.Sprint("u", a.random.IntN(a.users)) }

// period makes the records of the next few days or weeks.
func (a *author) period(count int) (records []record) {
	length := min(time.Duration(pick(a.random, 1, 10, 25, 70))*day, a.wall.Sub(a.today))
	for range count {
		a.today = a.today.Add(length / time.Duration(count)).Truncate(time.Second)
		records = append(records, a.record())
	}
	for _, user := range a.forgotten {
		records = append(records, a.comeback(user)...)
	}
	a.forgotten = nil
	return records
}

func (a *author) record() record {
	roll := a.random.IntN(100)
	switch {
	case roll < 25 && len(a.booked) > 0:
		return a.version(pick(a.random, a.booked...))
	case roll < 45:
		return a.event(visits)
	case roll < 49:
		return a.event(profiles)
	case roll < 55:
		return a.label()
	case roll < 57:
		return record{topic: pick(a.random, topics...), garbled: true}
	case roll < 59:
		return a.misdated()
	}
	order := a.event(orders)
	if a.random.IntN(4) > 0 {
		order = a.book(order)
	}
	return order
}

func (a *author) book(order record) record {
	order.ID = fmt.Sprint("b", len(a.booked))
	a.booked = append(a.booked, order)
	return order
}

func (a *author) event(topic string) record {
	lateness := pick(a.random, 0, 0, 0, 0, time.Hour, 3*day, 50*day)
	r := record{
		topic:     topic,
		partition: a.random.IntN(12),
		User:      a.user(),
		At:        a.today.Add(-lateness),
		Amount:    float64(a.random.IntN(pick(a.random, 2_000, 20_000))) / 100,
		Shop:      pick(a.random, "s0", "s1", "s1", "s2", "s3", "staff"),
		Tags:      pick(a.random, "", "red", "red|blue", "green|blue|café"),
	}
	if a.random.IntN(3) == 0 {
		r.At = r.At.Truncate(day) // so that times tie
	}
	if a.random.IntN(2) == 0 {
		tip := pick(a.random, 0, 19.99, 150, -2.5, a.random.Float64())
		if a.random.IntN(8) == 0 {
			tip = pick(a.random, 1e15, -1e15, math.MaxInt64, -math.MaxInt64)
		}
		r.Tip = &tip
	}
	return r
}

// version repeats, amends or cancels a booking, on any partition. Its revision may be out of date, unless it moves
// the booking by so much that the id may rightly have been forgotten.
func (a *author) version(booking record) record {
	next := a.event(orders)
	next.User, next.ID, next.Revision = booking.User, booking.ID, a.random.IntN(4)
	if next.At.Sub(booking.At) > 27*day {
		next.Revision = int(next.At.Sub(booking.At) / day)
	}
	switch a.random.IntN(5) {
	case 0:
		booking.partition = next.partition
		return booking
	case 1:
		next.Cancelled = true
	case 2:
		next.Cancelled, next.At = true, time.Time{}
	case 3:
		next.At = booking.At
	}
	return next
}

func (a *author) label() record {
	r := a.event(labels)
	r.Shop = pick(a.random, "loyal", "churned")
	return r
}

func (a *author) misdated() record {
	r := a.event(pick(a.random, orders, visits))
	switch a.random.IntN(4) {
	case 0:
		r.fromNow = 9 * time.Hour
	case 1:
		r.fromNow = 3 * day
	case 2:
		r.fromNow, r.wrongClock = pick(a.random, 3*day, 36_500*day), true
	case 3:
		r.At = time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC)
	}
	return r
}

// aroundErasure makes the records that are still on their way when the user is forgotten.
func (a *author) aroundErasure(user string) []record {
	a.forgotten = append(a.forgotten, user)
	late, early := a.event(orders), a.event(visits)
	late.User, early.User = user, user
	early.fromNow = 9 * time.Hour
	return []record{late, early}[:a.random.IntN(3)]
}

// comeback makes a forgotten user's next records: an old one again, and a new booking that they may cancel.
func (a *author) comeback(user string) []record {
	old, order := a.event(orders), a.event(orders)
	old.User, order.User, order.fromNow = user, user, time.Second
	order = a.book(order)
	cancellation := record{topic: orders, User: user, ID: order.ID, Revision: 1, Cancelled: true}
	return []record{old, order, cancellation}[:a.random.IntN(4)]
}

func (s story) String() string {
	var text strings.Builder
	fmt.Fprintln(&text, s.spec)
	for i, step := range s.steps {
		records := step.records
		step.records = nil
		fmt.Fprintf(&text, "step %d: %+v\n", i+1, step)
		for _, r := range records {
			fmt.Fprintf(&text, "    %s, partition %d: %s", r.topic, r.partition, r.value())
			if r.fromNow != 0 {
				fmt.Fprintf(&text, ", dated %v from now (wrong clock: %v)", r.fromNow, r.wrongClock)
			}
			text.WriteString("\n")
		}
	}
	return text.String()
}
