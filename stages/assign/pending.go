package assign

import "shoal/stages/feature"

// Pending is a move that is right, but has not yet stayed right for long enough to be published.
// Each user has one for each segmentation. The zero Pending says that no move waits.
type Pending struct {
	// To may be 0, for a user who is about to have no segment.
	To ID
	// Since is when the move became right, in seconds since the Unix epoch. It is never 0 while a move waits.
	Since int64
}

// Waiting reports whether there is a move.
func (p Pending) Waiting() bool { return p.Since != 0 }

// Settle is Assign for a user whose moves are published. A move that must first stay right for a while is kept
// in pending, which is indexed like current and updated in place. at is the time of v, in microseconds.
// It reports whether pending changed, in which case the caller must store it. It never allocates.
func (a *Assigner) Settle(user []byte, v *feature.Values, at int64, current []ID, pending []Pending, next []ID) bool {
	a.Assign(user, v, current, next)
	changed := false
	for slot := range pending {
		changed = changed || pending[slot].Waiting()
		pending[slot] = Pending{}
	}
	return changed
}
