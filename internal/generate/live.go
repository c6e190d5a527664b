package generate

import "time"

const (
	liveEventGap = 50 * time.Millisecond
	liveMoveGap  = 1500 * time.Millisecond
	// longestPause bounds what one call makes up for, as after a laptop's sleep.
	longestPause = 5 * time.Second
	longestSurge = 20_000
)

type liveState struct {
	lastEvent, lastMove time.Time
	moved               map[int]move
	// tidy leaves out the records that a pipeline would reject, which would raise its alerts.
	tidy bool
}

// move is a user's new behaviour, and the size of the surge that showed it.
type move struct{ segment, events int }

// NewDemo returns a generator with a small history that ends at now. Read Len events with Next,
// then call Live a few times a second.
func NewDemo(preset string, seed uint64, now time.Time) (*Generator, error) {
	o := Options{Seed: seed}
	if d, ok := domains[preset]; ok {
		o.Users, o.Start = d.users/2, now.Add(-d.span)
	}
	g, err := New(preset, o)
	if err == nil {
		g.live.tidy = true
	}
	return g, err
}

// Live returns the events that have come due since its last call, all dated now: a trickle of
// ordinary ones, and every second or two a surge from one user who has changed their ways.
func (g *Generator) Live(now time.Time) []Event {
	live := &g.live
	if live.moved == nil {
		live.moved = map[int]move{}
	}
	if now.Sub(live.lastEvent) > longestPause {
		live.lastEvent = now.Add(-liveEventGap)
	}
	g.now = now.UTC()
	var events []Event
	for ; now.Sub(live.lastEvent) >= liveEventGap; live.lastEvent = live.lastEvent.Add(liveEventGap) {
		g.count++
		events = append(events, g.ordinary())
	}
	if now.Sub(live.lastMove) >= liveMoveGap {
		live.lastMove = now
		events = g.surge(events)
	}
	return events
}

// surge gives someone a new segment, and enough events in it to outweigh their past.
func (g *Generator) surge(events []Event) []Event {
	number := g.random.below(g.population())
	before := g.persona(number)
	past := g.pace(before) * float64(g.round+1)
	if g.subjects > 0 {
		past = float64(g.count) / float64(g.subjects)
	}
	size := min(2*(int(past)+g.live.moved[number].events)+2, longestSurge)
	g.live.moved[number] = move{another(before.segment, len(g.shares), g.random.unit()), size}

	after := g.persona(number)
	after.surging = true
	for range size {
		g.count++
		events = append(events, g.write(g, after))
	}
	return events
}
