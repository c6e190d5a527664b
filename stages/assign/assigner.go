package assign

import (
	"slices"

	"shoal/stages/feature"
	"shoal/stages/method"
)

const none = method.None

// Assigner applies a Set. Each goroutine needs its own.
type Assigner struct {
	slots []*boundModel
	// order has inputs before the models that use them.
	order   []*boundModel
	ranking method.Ranking

	read feature.Schema
	// projections are made on the first call for them, after which projected is true.
	projections []feature.Projection
	projected   bool
}

// Assign writes the user's segments to next, which may be current itself. A user leaves a current segment
// only for one that is better by the model's margin. It never allocates.
func (a *Assigner) Assign(user []byte, v *feature.Values, current, next []ID) {
	a.Reconsider(user, v, current, nil, next)
}

// Reconsider is Assign for the slots in which moved differs from current, or for all if moved is nil.
func (a *Assigner) Reconsider(user []byte, v *feature.Values, current, moved, next []ID) {
	for _, b := range a.order {
		isInput := b.idTexts != nil
		switch {
		case b.slot == none:
			b.latest = b.assign(user, v, 0)
		case isInput || moved == nil || moved[b.slot] != current[b.slot]:
			b.latest = b.assign(user, v, current[b.slot])
			next[b.slot] = b.latest
		}
	}
	a.clearUnmodelled(next)
}

func (a *Assigner) clearUnmodelled(next []ID) {
	for slot, b := range a.slots {
		if b == nil {
			next[slot] = 0
		}
	}
}

// Hold takes a user's segments as given, so that Why can explain them.
func (a *Assigner) Hold(user []byte, v *feature.Values, segments []ID) {
	for _, b := range a.order {
		if b.slot == none {
			b.latest = b.assign(user, v, 0)
		} else {
			b.latest = segments[b.slot]
		}
	}
}

func (b *boundModel) assign(user []byte, v *feature.Values, current ID) ID {
	if b.ofSubjects {
		return b.parts[0].id(b.parts[0].chooser.Choose(user, v, none))
	}
	if !v.Active {
		return 0
	}
	v = b.widen(v)
	p := b.partFor(v)
	if p == nil {
		return 0
	}
	return p.id(p.chooser.Choose(user, v, p.index(current)))
}

func (p *boundPart) index(id ID) int { return slices.Index(p.Part.IDs, id) }

func (p *boundPart) id(index int) ID {
	if index == none {
		return 0
	}
	return p.Part.IDs[index]
}

func (b *boundModel) partFor(v *feature.Values) *boundPart {
	if b.splitter == nil {
		return &b.parts[0]
	}
	i := b.splitter.Find(v)
	if i != none {
		return &b.parts[i]
	}
	return nil
}

func (b *boundModel) widen(v *feature.Values) *feature.Values {
	if len(b.inputs) == 0 {
		return v
	}
	texts := append(b.widened.Texts[:0], v.Texts...)
	for _, input := range b.inputs {
		texts = append(texts, input.idTexts[input.latest])
	}
	b.widened = *v
	b.widened.Texts = texts
	return &b.widened
}
