package generate

import "shoal/internal/num"

// Drift is a set of ways in which behaviour changes over the span.
type Drift uint8

// The kinds of drift. Segments are numbered as in Truth.
const (
	// Switch has one user in ten take up another segment's behaviour, each at their own time.
	Switch Drift = 1 << iota
	// Move shifts the behaviour of segment 0 steadily; its members stay the same.
	Move
	// Split gives half of segment 0 a new behaviour, a third of the way through.
	Split
	// Merge has the last segment behave like the one before it, from halfway through.
	Merge

	AllDrift = Switch | Move | Split | Merge
)

// persona is how one user behaves at one time.
type persona struct {
	number  int
	hash    uint64
	segment int
	// shift runs from 0 to 1 as the user's segment moves.
	shift float64
	// progress is the share of the span that has passed, up to 1.
	progress float64
	// surging is set while the user makes a burst of events in a new behaviour.
	surging bool
}

// The lasting traits of a user. Each domain numbers its own from ownTraits.
const (
	segmentTrait = iota
	activityTrait
	phaseTrait
	switchTrait
	switchTimeTrait
	switchTargetTrait
	splitTrait
	ownTraits
)

// trait is uniform on [0, 1), and the same for the user every time.
func (p persona) trait(which int) float64 { return num.Unit(p.bits(which)) }

// hasLapsed says whether a user of a segment that stops coming has done so. The trait spreads their last days.
func (p persona) hasLapsed(trait int) bool { return p.progress > 0.4+0.15*p.trait(trait) }

// quirk is a lasting log-normal factor with median 1, which spreads a segment's members.
func (p persona) quirk(which int, sigma float64) float64 { return logNormal(p.bits(which), sigma) }

func (p persona) bits(which int) uint64 { return num.Mix(p.hash + uint64(which+1)*golden) }

func (g *Generator) persona(number int) persona {
	p := persona{number: number, hash: num.Mix(num.Mix(g.options.Seed+golden) + uint64(number))}
	p.segment = pick(g.shares, p.trait(segmentTrait))
	p.progress = min(g.progress(), 1)
	drift, progress, segments := g.options.Drift, p.progress, len(g.shares)
	if drift&Switch != 0 && p.trait(switchTrait) < 0.1 && progress > p.trait(switchTimeTrait) {
		p.segment = another(p.segment, segments, p.trait(switchTargetTrait))
	}
	if drift&Split != 0 && p.segment == 0 && progress > 1.0/3 && p.trait(splitTrait) < 0.5 {
		p.segment = segments
	}
	if drift&Merge != 0 && p.segment == segments-1 && progress > 0.5 {
		p.segment--
	}
	if moved, ok := g.live.moved[number]; ok {
		p.segment = moved.segment
	}
	if drift&Move != 0 && p.segment == 0 {
		p.shift = progress
	}
	return p
}

// another picks a segment below n other than the given one.
func another(segment, n int, u float64) int { return (segment + 1 + int(u*float64(n-1))) % n }
