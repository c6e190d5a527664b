// Package generate makes seeded synthetic events for the presets: heavy-tailed users in planted
// segments, with drift if asked. A user's traits are hashes of their number, so memory does not
// grow with the population.
package generate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"shoal/internal/num"
)

const day = 24 * time.Hour

// Options size a history. A zero Users, Events, Span or Start takes the preset's default.
type Options struct {
	Seed   uint64
	Users  int
	Events int64
	// Start is the first event's time. By default the history ends as 2026 begins.
	Start time.Time
	// Span is the event time that Events events cover.
	Span  time.Duration
	Drift Drift
}

// Event is one Kafka record. Its bytes are the caller's to keep.
type Event struct {
	Topic      string
	Key, Value []byte
}

// domain is what differs between presets.
type domain struct {
	// segmentation is the one whose planted segments drift.
	segmentation string
	// shares are the planted segments' sizes. One more behaviour, numbered len(shares), is born in a split.
	shares []float64
	// tail is the Pareto index of users' activity: the lower, the heavier.
	tail          float64
	users         int
	eventsPerUser int64
	span          time.Duration
	// subjects, if not zero, is the number of things that have the segments in the users' place.
	subjects int
	name     func(dst []byte, subject int) []byte
	// rate is a user's mean number of events in a round, before their own activity.
	rate  func(p persona) float64
	write func(g *Generator, p persona) Event
	// others gives the planted segment in segmentations that are independent of the main one.
	others map[string]func(p persona) int
}

var domains = map[string]*domain{
	"video":   &video,
	"hotel":   &hotel,
	"retail":  &retail,
	"telecom": &telecom,
	"ott":     &ott,
	"ads":     &ads,
}

// Generator yields one preset's events in time order. It visits every user once a round, in a
// scrambled order, and each visit yields as many events as have come due at that user's rate.
type Generator struct {
	*domain
	options Options
	random  random
	out     record

	count int64
	now   time.Time

	round, visited, next, stride int
	current                      persona
	due                          int

	amendments []booking
	basket     basket
	live       liveState
}

// New returns a generator for the named preset.
func New(preset string, o Options) (*Generator, error) {
	d, ok := domains[preset]
	if !ok {
		return nil, fmt.Errorf("no generator for %q: choose from %s", preset,
			strings.Join(slices.Sorted(maps.Keys(domains)), ", "))
	}
	if o.Users < 0 || o.Events < 0 || o.Span < 0 {
		return nil, errors.New("the users, events and span to generate cannot be negative")
	}
	if o.Users > maxUsers {
		return nil, fmt.Errorf("cannot generate more than %d users", maxUsers)
	}
	if o.Users == 0 {
		o.Users = d.users
	}
	if o.Events == 0 {
		o.Events = int64(o.Users) * d.eventsPerUser
	}
	if o.Span == 0 {
		o.Span = d.span
	}
	if o.Start.IsZero() {
		o.Start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC).Add(-o.Span)
	}
	o.Start = o.Start.UTC()
	return &Generator{
		domain:  d,
		options: o,
		random:  random(num.Mix(o.Seed)),
		now:     o.Start,
		stride:  strideFor(o.Users),
	}, nil
}

const maxUsers = 1_000_000_000

// Len is the number of events that cover the span.
func (g *Generator) Len() int64 { return g.options.Events }

// Next returns the next event. Past Len, time runs on at the same pace.
func (g *Generator) Next() Event {
	g.now = g.options.Start.Add(time.Duration(g.progress() * float64(g.options.Span)))
	g.count++
	return g.ordinary()
}

// progress is the share of the span that has passed.
func (g *Generator) progress() float64 { return float64(g.count) / float64(g.options.Events) }

func (g *Generator) ordinary() Event {
	for g.due == 0 {
		g.visit()
	}
	g.due--
	return g.write(g, g.current)
}

// visit moves to the next user and works out their events by systematic sampling, so that even
// the lightest user appears.
func (g *Generator) visit() {
	if g.visited == g.options.Users {
		g.round, g.visited, g.next = g.round+1, 0, g.random.below(g.options.Users)
	}
	g.visited++
	g.next = (g.next + g.stride) % g.options.Users
	g.current = g.persona(g.next)
	rate := g.pace(g.current)
	owed := rate*float64(g.round) + g.current.trait(phaseTrait)
	g.due = int(math.Floor(owed+rate) - math.Floor(owed))
}

// pace is the user's mean number of events in a round.
func (g *Generator) pace(p persona) float64 {
	const busiest = 2000
	return g.rate(p) * min(math.Exp(-math.Log(1-p.trait(activityTrait))/g.tail), busiest)
}

// strideFor returns a step near n/φ that visits all of 0..n-1 before it repeats.
func strideFor(n int) int {
	for stride := int(float64(n)/math.Phi) + 1; ; stride++ {
		a, b := stride, n
		for b != 0 {
			a, b = b, a%b
		}
		if a == 1 {
			return stride
		}
	}
}

// Truth returns the planted segment of each user (for ads, each show) as of the latest event,
// or nil if nothing is planted for the segmentation.
func (g *Generator) Truth(segmentation string) map[string]int {
	planted := g.others[segmentation]
	if segmentation == g.segmentation {
		planted = mainSegment
	}
	if planted == nil {
		return nil
	}
	truth := make(map[string]int, g.population())
	for i := range g.population() {
		truth[string(g.name(nil, i))] = planted(g.persona(i))
	}
	return truth
}

func mainSegment(p persona) int { return p.segment }

// population counts whatever has the planted segments.
func (g *Generator) population() int {
	if g.subjects > 0 {
		return g.subjects
	}
	return g.options.Users
}
