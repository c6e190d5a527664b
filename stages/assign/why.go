package assign

import (
	"math"

	"shoal/stages/feature"
	"shoal/stages/method"
)

// Reason is a feature that decided a move: the user's value and both segments' typical values, in original
// units. Each is NaN where there is none. A text counts as 1 or 0, so its typical value is a share.
type Reason struct {
	Feature         string
	Value, From, To float64
}

// minorReason is the weight, against the best reason's, under which one is not worth giving.
const minorReason = 0.1

// Why appends the few features that put a user in to rather than from, the weightiest first.
// Call it after Assign, Settle or Hold for the same user. There are none for leaving, or for an affinity model.
func (a *Assigner) Why(dst []Reason, slot int, v *feature.Values, from, to ID) []Reason {
	b := a.slots[slot]
	if b == nil || b.ofSubjects || !v.Active {
		return dst
	}
	v = b.widen(v)
	p := b.partFor(v)
	if p == nil {
		return dst
	}
	origin, target := p.index(from), p.index(to)
	if target == none {
		return dst
	}
	if origin == none && b.model.Segment(from) != nil && b.splitter != nil {
		return append(dst, Reason{p.splitColumn, 1, 0, 1})
	}
	if origin == target {
		origin = none
	}
	a.ranking = method.Ranking{}
	p.chooser.Explain(&a.ranking, v, origin, target)
	best := a.ranking.Best()
	for i, reason := range best {
		if i > 0 && reason.Weight <= minorReason*math.Abs(best[0].Weight) {
			break
		}
		c := reason.Column
		dst = append(dst, Reason{p.columns[c], p.chooser.Original(v, c), p.Typical(origin, c), p.Typical(target, c)})
	}
	return dst
}
