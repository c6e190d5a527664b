package assign

import (
	"cmp"
	"time"

	"shoal/stages/feature"
	"shoal/stages/method"
)

// Pending is a move that is right, but has not yet stayed right for long enough to be published.
// Each user has one for each segmentation. The zero Pending says that no move waits.
type Pending struct {
	// To may be 0, for a user who is about to have no segment.
	To ID
	// Since is when the move became right, in seconds since the Unix epoch. It is never 0 while a move waits.
	Since int64
	// Cause is the caller's, to record why the move became right. It starts at 0, and lasts as long as the wait.
	Cause uint8
}

// Waiting reports whether there is a move.
func (p Pending) Waiting() bool { return p.Since != 0 }

// Due is when the move is made if it stays right, on the pipeline's clock.
func (p Pending) Due(m *Model) time.Time { return time.Unix(p.Since, 0).Add(m.Settle).UTC() }

// Settle is Assign for a user whose moves are published. A move that must first stay right for a while is kept
// in pending, which is indexed like current and updated in place. at is the time of v, in microseconds.
// It reports whether pending changed, in which case the caller must store it. It never allocates.
func (a *Assigner) Settle(user []byte, v *feature.Values, at int64, current []ID, pending []Pending, next []ID) bool {
	changed := false
	for _, b := range a.order {
		if b.slot == none {
			b.latest = b.assign(user, v, 0)
			continue
		}
		from, waiting := current[b.slot], Pending{}
		b.latest = b.assign(user, v, from)
		if b.latest != from && b.model.Settle > 0 {
			b.latest, waiting = b.wait(v, at, from, b.latest, pending[b.slot])
		}
		changed = changed || waiting != pending[b.slot]
		next[b.slot], pending[b.slot] = b.latest, waiting
	}
	a.clearUnmodelled(next)
	for slot, b := range a.slots {
		if b == nil && pending[slot].Waiting() {
			pending[slot], changed = Pending{}, true
		}
	}
	return changed
}

// wait decides on the move that assign has just chosen. It returns the user's segment, and the move if that waits.
func (b *boundModel) wait(v *feature.Values, at int64, from, to ID, before Pending) (ID, Pending) {
	justReplaced := b.model.SettleFrom != 0 && at < b.model.SettleFrom
	if !v.Active || b.ofSubjects || justReplaced {
		return to, Pending{}
	}
	v = b.widen(v)
	p := b.partFor(v)
	if p == nil || p.index(from) == none {
		return to, Pending{}
	}
	origin, target := p.index(from), p.index(to)
	if target != none {
		decided := p.chooser.Decisive(v, origin, target)
		if decided != none {
			return p.id(decided), Pending{}
		}
	}
	now := time.UnixMicro(at)
	waiting, goesOn := p.continued(before, origin, target)
	switch {
	case !goesOn:
		return from, Pending{To: to, Since: cmp.Or(now.Unix(), 1)}
	case now.Before(waiting.Due(b.model)):
		return from, waiting
	}
	return to, Pending{}
}

// continued returns what is left of a pending move, now that the move to target is right, if anything is.
func (p *boundPart) continued(before Pending, origin, target int) (left Pending, goesOn bool) {
	if !before.Waiting() || before.To == p.id(target) {
		return before, before.Waiting()
	}
	gradual, isGradual := p.chooser.(method.Gradual)
	earlier := p.index(before.To)
	if !isGradual || earlier == none || target == none {
		return Pending{}, false
	}
	common := gradual.Common(origin, earlier, target)
	before.To = p.id(common)
	return before, common != origin
}
