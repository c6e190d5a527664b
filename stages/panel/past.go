package panel

import (
	"cmp"
	"slices"

	"shoal/internal/wire"
	"shoal/stages/aggregate"
	"shoal/stages/feature"
)

// Past takes one member forwards through their log. A goroutine reuses one for every member.
type Past struct {
	// Row is the user as far as they have been taken.
	Row *aggregate.Row
	// Base is nil if the past is known from its start.
	Base *Base

	plan *aggregate.Plan
	// events are in order of time. Those before next have been folded.
	events []aggregate.Event
	next   int
}

// NewPast returns a workspace for the plan's users.
func NewPast(plan *aggregate.Plan) *Past { return &Past{Row: plan.NewRow(), plan: plan} }

// Load goes back to the start of an open log, given the contents of its Parts.
// It reports false if one of them is missing, as when the user has just left the panel.
func (p *Past) Load(user []byte, l *Log, parts [][]byte) (whole bool, err error) {
	p.events, p.next = p.events[:0], 0
	for _, page := range parts {
		if len(page) == 0 {
			return false, nil
		}
		err = cmp.Or(err, p.read(page))
	}
	err = cmp.Or(err, p.read(l.tail))
	var base []byte
	if l.Base != nil && len(p.events) > 0 {
		base = p.events[0]
		p.events = slices.Delete(p.events, 0, 1)
	}
	if err != nil || slices.ContainsFunc(p.events, func(e aggregate.Event) bool { return !p.plan.Valid(e) }) {
		return false, wire.ErrCorrupt
	}
	slices.SortFunc(p.events, func(a, b aggregate.Event) int {
		return cmp.Compare(p.plan.TakesEffectAt(a), p.plan.TakesEffectAt(b))
	})
	p.Base = l.Base
	if l.Base != nil && p.repays(l.Base) {
		p.Base, base = nil, nil
		for i, e := range p.events {
			p.events[i] = p.plan.Unmasked(e)
		}
	}
	return true, p.Row.Open(nil, user, base)
}

// repays reports whether the events that made a carried row have all been read again.
func (p *Past) repays(b *Base) bool {
	if b.Owed == 0 || b.Owed > uint64(len(p.events)) {
		return false
	}
	return p.plan.LocalDay(p.plan.TakesEffectAt(p.events[b.Owed-1])) <= b.OwedUntil
}

func (p *Past) read(page []byte) error {
	r := wire.NewReader(page)
	for r.Len() > 0 {
		p.events = append(p.events, r.Bytes())
	}
	return r.Err()
}

// DropUndatedProfiles leaves out attributes that may have been set at any time, and so may give the future away.
// Call it straight after Load.
func (p *Past) DropUndatedProfiles() { p.events = slices.DeleteFunc(p.events, p.plan.IsUndatedProfile) }

// Reaches reports whether the past is known as far back as a time.
func (p *Past) Reaches(at int64) bool { return p.Base == nil || max(p.Base.Last, p.Base.Clock) <= at }

// FoldUntil adds the events that are dated no later than a time.
func (p *Past) FoldUntil(at int64) error {
	for ; p.next < len(p.events) && p.plan.TakesEffectAt(p.events[p.next]) <= at; p.next++ {
		if err := p.Row.Fold(p.events[p.next]); err != nil {
			return err
		}
	}
	return nil
}

// At returns the user's features at a time, which must be no earlier than that of the last call.
func (p *Past) At(at int64) (*feature.Values, error) {
	if err := p.FoldUntil(at); err != nil {
		return nil, err
	}
	values, _, err := p.Row.Derive(at)
	return values, err
}

// Unaware returns the time of the latest event that was packed before the outcome was predicted, or NoTime.
func (p *Past) Unaware(o aggregate.Outcome) int64 {
	for _, e := range slices.Backward(p.events) {
		if e.Source() != o.Source {
			continue
		}
		shares, counts := p.plan.Shares(e)
		_, known := shares.Of(o.Key)
		if counts && !known {
			return e.Time()
		}
	}
	return aggregate.NoTime
}
