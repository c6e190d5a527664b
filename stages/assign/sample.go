package assign

import (
	"math"
	"slices"
	"strconv"

	"shoal/internal/num/matrix"
	"shoal/stages/feature"
	"shoal/stages/method"
	"shoal/stages/prepare"
)

// Splitter tells which part a user belongs to.
type Splitter struct {
	column feature.Column
	index  map[string]int
	text   []byte
}

// NewSplitter returns nil if there is no feature to split by. values are those of the parts.
func NewSplitter(schema feature.Schema, splitBy string, values []string) (*Splitter, error) {
	if splitBy == "" {
		return nil, nil
	}
	if err := prepare.Need(schema, splitBy, feature.Text, feature.Number); err != nil {
		return nil, err
	}
	s := &Splitter{index: make(map[string]int, len(values))}
	s.column, _ = schema.Find(splitBy)
	for i, value := range values {
		s.index[value] = i
	}
	return s, nil
}

// Value returns the user's value as text, which is valid until the next call. It is empty where missing.
func (s *Splitter) Value(v *feature.Values) []byte {
	s.text = s.text[:0]
	if s.column.Kind == feature.Text {
		s.text = append(s.text, v.Texts[s.column.Index]...)
		return s.text
	}
	x := v.Numbers[s.column.Index]
	if !math.IsNaN(x) {
		s.text = strconv.AppendFloat(s.text, x+0, 'g', -1, 64)
	}
	return s.text
}

// Find returns the index of the user's value, or -1. A nil Splitter has everyone in part 0.
func (s *Splitter) Find(v *feature.Values) int {
	if s == nil {
		return 0
	}
	if i, ok := s.index[string(s.Value(v))]; ok {
		return i
	}
	return none
}

// Widen returns the schema with a text feature for each of the named segmentations.
func Widen(schema feature.Schema, inputs []string) feature.Schema {
	return method.Widen(schema, inputs)
}

// WidenUsers returns the users as Widen's schema has them, with their segments in the named segmentations.
func (s *Set) WidenUsers(schema feature.Schema, inputs []string, users []feature.User) ([]feature.User, error) {
	if len(inputs) == 0 {
		return users, nil
	}
	widened := slices.Clone(users)
	for _, name := range inputs {
		ids, err := s.Segments(schema, name, users)
		if err != nil {
			return nil, err
		}
		for i, id := range ids {
			widened[i].Texts = append(slices.Clip(widened[i].Texts), id.String())
		}
	}
	return widened, nil
}

// Segments returns the segment in which each user would start.
func (s *Set) Segments(schema feature.Schema, segmentation string, users []feature.User) ([]ID, error) {
	a, err := s.Bind(schema, []string{segmentation})
	if err != nil {
		return nil, err
	}
	ids := make([]ID, len(users))
	var user []byte
	for i := range users {
		user = append(user[:0], users[i].ID...)
		a.Assign(user, &users[i].Values, ids[i:i+1], ids[i:i+1])
	}
	return ids, nil
}

// Prepared is one part's share of a sample.
type Prepared struct {
	Part *Part
	// Users holds the index in the sample of each of Rows.
	Users []int
	// Rows are comparable with the part's Centres. A classifier's are in original units, with NaN where missing.
	Rows *matrix.Matrix
}

// Prepare returns the rows of a sample's active users, for each of the model's parts that has a Space.
func (s *Set) Prepare(schema feature.Schema, segmentation string, users []feature.User) ([]Prepared, error) {
	m := s.Model(segmentation)
	if m == nil {
		return nil, nil
	}
	users, err := s.WidenUsers(schema, m.Inputs, users)
	if err != nil {
		return nil, err
	}
	schema = Widen(schema, m.Inputs)
	var prepared []Prepared
	for _, p := range m.Parts {
		if p.Space == nil {
			continue
		}
		rows, err := preparePart(p, schema, m.SplitBy, users)
		if err != nil {
			return nil, err
		}
		prepared = append(prepared, rows)
	}
	return prepared, nil
}

func preparePart(p *Part, schema feature.Schema, splitBy string, users []feature.User) (Prepared, error) {
	splitter, err := NewSplitter(schema, splitBy, []string{p.Value})
	if err != nil {
		return Prepared{}, err
	}
	encoder, err := p.Space.Bind(schema)
	if err != nil {
		return Prepared{}, err
	}
	isMember := func(v *feature.Values) bool { return v.Active && splitter.Find(v) != none }
	rows, kept := encoder.CompleteMatrix(users, isMember)
	return Prepared{p, kept, rows}, nil
}
