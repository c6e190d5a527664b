package assign

import (
	"fmt"
	"slices"

	"shoal/stages/feature"
)

// none stands for no segment among indexes into a part's IDs.
const none = -1

// chooser is one part's method, bound to a schema. It counts segments by their index in the part's IDs.
type chooser interface {
	choose(v *feature.Values, current int) int
	// explain offers r the columns that speak for to rather than from, which may be none.
	explain(r *ranking, v *feature.Values, from, to int)
	// original returns a column in original units.
	original(v *feature.Values, column int) float64
}

// Assigner applies a Set. Each goroutine needs its own.
type Assigner struct {
	slots []*boundModel
	// order has inputs before the models that use them.
	order   []*boundModel
	ranking ranking
}

type boundModel struct {
	*Model
	// slot is none for a model that only serves as another's input.
	slot     int
	splitter *Splitter
	parts    []boundPart
	// subjects is an affinity model's segment for each show.
	subjects map[string]ID

	inputs []*boundModel
	// widened is the user with the inputs' segments as further texts.
	widened feature.Values
	// latest is the segment of the user last assigned; idTexts is kept for models that serve as inputs.
	latest  ID
	idTexts map[ID]string
}

type boundPart struct {
	*Part
	chooser
	columns []string
	typical [][]float64
	// splitColumn is the reason for coming from another part, as in "plan=prepaid".
	splitColumn string
}

// Bind readies the Set for users with the given schema. slots lists segmentation names, and indexes the
// segments that the Assigner takes and gives. It fails if a model needs a feature that the schema lacks.
func (s *Set) Bind(schema feature.Schema, slots []string) (*Assigner, error) {
	a := &Assigner{slots: make([]*boundModel, len(slots))}
	for slot, name := range slots {
		if m := s.Model(name); m != nil {
			b, err := a.bind(s, m, schema)
			if err != nil {
				return nil, err
			}
			a.slots[slot], b.slot = b, slot
		}
	}
	return a, nil
}

func (a *Assigner) bind(s *Set, m *Model, schema feature.Schema) (*boundModel, error) {
	if i := slices.IndexFunc(a.order, func(b *boundModel) bool { return b.Model == m }); i >= 0 {
		return a.order[i], nil
	}
	b := &boundModel{Model: m, slot: none}
	earlier := &Set{Models: s.Models[:slices.Index(s.Models, m)]}
	for _, name := range m.Inputs {
		input := &boundModel{}
		if model := earlier.Model(name); model != nil {
			var err error
			if input, err = a.bind(s, model, schema); err != nil {
				return nil, err
			}
			input.idTexts = map[ID]string{}
			for i := range model.Segments {
				input.idTexts[model.Segments[i].ID] = model.Segments[i].ID.String()
			}
		}
		b.inputs = append(b.inputs, input)
	}
	if err := b.bindParts(Widen(schema, m.Inputs)); err != nil {
		return nil, fmt.Errorf("the model of %s does not fit this spec: %w", m.Segmentation, err)
	}
	a.order = append(a.order, b)
	return b, nil
}

func (b *boundModel) bindParts(schema feature.Schema) error {
	if err := b.check(); err != nil {
		return err
	}
	var values []string
	for _, p := range b.Parts {
		if p.Affinity != nil {
			b.subjects = make(map[string]ID, len(p.IDs))
			for i, id := range p.IDs {
				b.subjects[p.Affinity.Shows[i].Name] = id
			}
			return nil
		}
		bound := boundPart{Part: p, columns: p.Columns(), splitColumn: b.SplitBy + "=" + p.Value}
		for _, id := range p.IDs {
			bound.typical = append(bound.typical, b.Segment(id).Typical)
		}
		var err error
		if bound.chooser, err = b.newChooser(&bound, schema); err != nil {
			return err
		}
		b.parts, values = append(b.parts, bound), append(values, p.Value)
	}
	var err error
	b.splitter, err = NewSplitter(schema, b.SplitBy, values)
	return err
}

func (b *boundModel) newChooser(p *boundPart, schema feature.Schema) (chooser, error) {
	if p.Bands != nil {
		return newBands(p, schema)
	}
	encoder, err := p.Space.Bind(schema)
	switch {
	case err != nil:
		return nil, err
	case p.Classifier != nil:
		return newClasses(p, encoder, b.Margin), nil
	case p.Density != nil:
		return newCores(p.Part, newCentres(b.Model, p.Part, encoder)), nil
	}
	return newCentres(b.Model, p.Part, encoder), nil
}

// Assign writes the user's segments to next, which may be current itself. A user leaves a current segment
// only for one that is better by the model's margin. It never allocates.
func (a *Assigner) Assign(user []byte, v *feature.Values, current, next []ID) {
	a.Reconsider(user, v, current, nil, next)
}

// Reconsider is Assign for the slots in which moved differs from current, or for all if moved is nil.
func (a *Assigner) Reconsider(user []byte, v *feature.Values, current, moved, next []ID) {
	for _, b := range a.order {
		switch isInput := b.idTexts != nil; {
		case b.slot == none:
			b.latest = b.assign(user, v, 0)
		case isInput || moved == nil || moved[b.slot] != current[b.slot]:
			b.latest = b.assign(user, v, current[b.slot])
			next[b.slot] = b.latest
		}
	}
	for slot, b := range a.slots {
		if b == nil {
			next[slot] = 0
		}
	}
}

func (b *boundModel) assign(user []byte, v *feature.Values, current ID) ID {
	if b.subjects != nil {
		return b.subjects[string(user)]
	}
	if !v.Active {
		return 0
	}
	v = b.widen(v)
	p := b.partFor(v)
	if p == nil {
		return 0
	}
	if i := p.choose(v, slices.Index(p.IDs, current)); i != none {
		return p.IDs[i]
	}
	return 0
}

func (b *boundModel) partFor(v *feature.Values) *boundPart {
	if b.splitter == nil {
		return &b.parts[0]
	}
	if i := b.splitter.Find(v); i != none {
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
