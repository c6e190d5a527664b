package assign

import (
	"math"
	"slices"

	"shoal/stages/feature"
)

// Reason is a feature that decided a move: the user's value and both segments' typical values, in original
// units. Each is NaN where there is none. A text counts as 1 or 0, so its typical value is a share.
type Reason struct {
	Feature         string
	Value, From, To float64
}

const (
	maxReasons = 3
	// minorReason is the weight, against the best reason's, under which one is not worth giving.
	minorReason = 0.1
)

// Why appends the few features that put a user in to rather than from, the weightiest first.
// Call it after Assign for the same user. There are none for leaving, or for an affinity model.
func (a *Assigner) Why(dst []Reason, slot int, v *feature.Values, from, to ID) []Reason {
	b := a.slots[slot]
	if b == nil || b.subjects != nil || !v.Active {
		return dst
	}
	v = b.widen(v)
	p := b.partFor(v)
	if p == nil {
		return dst
	}
	origin, target := slices.Index(p.IDs, from), slices.Index(p.IDs, to)
	if target == none {
		return dst
	}
	if origin == none && b.Segment(from) != nil && b.splitter != nil {
		return append(dst, Reason{p.splitColumn, 1, 0, 1})
	}
	if origin == target {
		origin = none
	}
	r := &a.ranking
	r.count = 0
	p.explain(r, v, origin, target)
	for i, best := range r.best[:r.count] {
		if i > 0 && best.weight <= minorReason*math.Abs(r.best[0].weight) {
			break
		}
		c := best.column
		dst = append(dst, Reason{p.columns[c], p.original(v, c), p.typicalOf(origin, c), p.typicalOf(target, c)})
	}
	return dst
}

func (p *boundPart) typicalOf(segment, column int) float64 {
	if segment == none || p.typical[segment] == nil {
		return math.NaN()
	}
	return p.typical[segment][column]
}

// ranking keeps the weightiest of the columns that it is offered, the earliest among equals.
type ranking struct {
	best [maxReasons]struct {
		column int
		weight float64
	}
	count int
}

func (r *ranking) offer(column int, weight float64) {
	if r.count == maxReasons && weight <= r.best[maxReasons-1].weight {
		return
	}
	r.count = min(r.count+1, maxReasons)
	i := r.count - 1
	for ; i > 0 && r.best[i-1].weight < weight; i-- {
		r.best[i] = r.best[i-1]
	}
	r.best[i].column, r.best[i].weight = column, weight
}
