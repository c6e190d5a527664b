package assign

import (
	"fmt"
	"slices"

	"shoal/stages/feature"
	"shoal/stages/method"
)

type boundModel struct {
	model *Model
	// slot is none for a model that only serves as another's input.
	slot     int
	splitter *Splitter
	parts    []boundPart
	// ofSubjects says that the model segments keys, such as shows, which need no activity of their own.
	ofSubjects bool

	inputs []*boundModel
	// widened is the user with the inputs' segments as further texts.
	widened feature.Values
	// latest is the segment of the user last assigned; idTexts is kept for models that serve as inputs.
	latest  ID
	idTexts map[ID]string
}

type boundPart struct {
	method.Binding
	chooser method.Chooser
	columns []string
	// splitColumn is the reason for coming from another part, as in "plan=prepaid".
	splitColumn string
}

// Bind readies the Set for users with the given schema. slots lists segmentation names, and indexes the
// segments that the Assigner takes and gives. It fails if a model needs a feature that the schema lacks.
func (s *Set) Bind(schema feature.Schema, slots []string) (*Assigner, error) {
	a := &Assigner{slots: make([]*boundModel, len(slots))}
	for slot, name := range slots {
		m := s.Model(name)
		if m == nil {
			continue
		}
		b, err := a.bind(s, m, schema)
		if err != nil {
			return nil, err
		}
		a.slots[slot], b.slot = b, slot
	}
	return a, nil
}

func (a *Assigner) bind(s *Set, m *Model, schema feature.Schema) (*boundModel, error) {
	for _, b := range a.order {
		if b.model == m {
			return b, nil
		}
	}
	b := &boundModel{model: m, slot: none}
	earlier := &Set{Models: s.Models[:slices.Index(s.Models, m)]}
	for _, name := range m.Inputs {
		input, err := a.bindInput(s, earlier.Model(name), schema)
		if err != nil {
			return nil, err
		}
		b.inputs = append(b.inputs, input)
	}
	if err := b.bindParts(Widen(schema, m.Inputs)); err != nil {
		return nil, fmt.Errorf("the model of %s does not fit this spec: %w", m.Segmentation, err)
	}
	a.order = append(a.order, b)
	a.read = append(a.read, b.reads()...)
	return b, nil
}

// bindInput gives no user a segment in an input that has no model yet.
func (a *Assigner) bindInput(s *Set, m *Model, schema feature.Schema) (*boundModel, error) {
	if m == nil {
		return &boundModel{}, nil
	}
	input, err := a.bind(s, m, schema)
	if err != nil {
		return nil, err
	}
	input.idTexts = map[ID]string{}
	for i := range m.Segments {
		input.idTexts[m.Segments[i].ID] = m.Segments[i].ID.String()
	}
	return input, nil
}

func (b *boundModel) bindParts(schema feature.Schema) error {
	m := b.model
	if err := m.Check(); err != nil {
		return err
	}
	itsMethod, err := method.Find(m.Method)
	if err != nil {
		return err
	}
	var inputs []*Model
	for _, input := range b.inputs {
		inputs = append(inputs, input.model)
	}
	var values []string
	for _, p := range m.Parts {
		binding := method.Binding{Model: m, Part: p, Schema: schema, Inputs: inputs}
		chooser, err := itsMethod.Bind(binding)
		if err != nil {
			return err
		}
		b.parts = append(b.parts, boundPart{binding, chooser, p.Columns(), m.SplitBy + "=" + p.Value})
		values = append(values, p.Value)
	}
	b.ofSubjects = m.OfSubjects()
	b.splitter, err = NewSplitter(schema, m.SplitBy, values)
	return err
}
