// Package prepare turns users' features into the rows that models work on: it leaves out what is
// useless, fences off wild values, deals with missing ones, clips, scales, widens texts and vectors to
// columns, and projects.
//
// Fit learns a Space from a sample. An Encoder applies it to one user at a time, without allocating.
package prepare

import (
	"errors"
	"fmt"
	"slices"

	"shoal/stages/feature"
)

// Limits that bound a Space, whatever its input.
const (
	// MaxKeys is how many keys of one vector, the most used, get a column.
	MaxKeys = 20_000
	// MaxTableKeys is the same limit where rows must be dense: under PCA, and for a classifier.
	MaxTableKeys = 256
	// MaxTexts is how many values of one text, the most common, get a column.
	MaxTexts = 100
	// maxDenseWidth is the widest row with a vector in it that is stored densely.
	maxDenseWidth = 128
)

// Space is a fitted preparation. It is immutable, and its JSON round-trips exactly.
type Space struct {
	// Fields give the columns, in order.
	Fields  []Field   `json:"fields"`
	LeftOut []LeftOut `json:"left_out,omitempty"`
	// PCA, if there is one, turns the columns into fewer components.
	PCA *PCA `json:"pca,omitempty"`
	// Unit rows have length 1, so that only their direction counts.
	Unit bool `json:"unit,omitempty"`
	// Raw rows are dense and in original units, with NaN where a number is missing.
	Raw bool `json:"raw,omitempty"`
	// SkipsGaps says that gaps are dealt with as gaps.go describes. Otherwise a gap just takes its Fill.
	SkipsGaps bool `json:"skips_gaps,omitempty"`
}

// Field is one feature's columns: one for a number, and one for each of Keys otherwise.
type Field struct {
	Feature string       `json:"feature"`
	Kind    feature.Kind `json:"kind"`
	// Keys are a text's values, or a vector's keys in sorted order.
	Keys []string `json:"keys,omitempty"`
	// Scales has one element for each column, or one that they share.
	Scales []Scale `json:"scales"`
	// Missing is the share of the sample that lacked the number or text.
	Missing float64 `json:"missing,omitempty"`
	// LongAgo says that a missing number is no gap, but an event that was long ago or never.
	LongAgo bool `json:"long_ago,omitempty"`
	// KeysLeftOut counts the keys that were too rare for a column.
	KeysLeftOut int `json:"keys_left_out,omitempty"`
}

// LeftOut is a feature that was asked for but has no column.
type LeftOut struct {
	Feature string `json:"feature"`
	// Reason completes "left out because it is …".
	Reason string `json:"reason"`
}

// Width returns the number of the field's columns.
func (f *Field) Width() int {
	if f.Kind == feature.Number {
		return 1
	}
	return len(f.Keys)
}

// Scale returns the scale of the field's i-th column.
func (f *Field) Scale(i int) *Scale { return &f.Scales[min(i, len(f.Scales)-1)] }

// ColumnName returns "spend" for a number, "channel=web" for a text and "bytes[mail]" for a vector.
func (f *Field) ColumnName(i int) string {
	switch f.Kind {
	case feature.Text:
		return f.Feature + "=" + f.Keys[i]
	case feature.Vector:
		return f.Feature + "[" + f.Keys[i] + "]"
	default:
		return f.Feature
	}
}

// Field returns the field of a feature, or nil if it has none or the Space is nil.
func (s *Space) Field(name string) *Field {
	if s == nil {
		return nil
	}
	for i := range s.Fields {
		if s.Fields[i].Feature == name {
			return &s.Fields[i]
		}
	}
	return nil
}

// Columns names the columns, before any PCA.
func (s *Space) Columns() []string {
	names := make([]string, 0, s.ColumnCount())
	for i := range s.Fields {
		for j := range s.Fields[i].Width() {
			names = append(names, s.Fields[i].ColumnName(j))
		}
	}
	return names
}

// Find returns the index of each named column, or -1.
func (s *Space) Find(names []string) []int {
	place := map[string]int{}
	for i, name := range s.Columns() {
		place[name] = i + 1
	}
	indexes := make([]int, len(names))
	for i, name := range names {
		indexes[i] = place[name] - 1
	}
	return indexes
}

// ColumnCount returns the number of columns, before any PCA.
func (s *Space) ColumnCount() int {
	count := 0
	for i := range s.Fields {
		count += s.Fields[i].Width()
	}
	return count
}

// Width returns the length of a prepared row.
func (s *Space) Width() int {
	if s.PCA != nil {
		return len(s.PCA.Components)
	}
	return s.ColumnCount()
}

// Features names the features that have columns.
func (s *Space) Features() []string {
	names := make([]string, len(s.Fields))
	for i := range s.Fields {
		names[i] = s.Fields[i].Feature
	}
	return names
}

func (s *Space) sparse() bool {
	hasKeys := slices.ContainsFunc(s.Fields, func(f Field) bool { return f.Kind != feature.Number })
	return hasKeys && !s.Raw && s.PCA == nil && s.ColumnCount() > maxDenseWidth
}

// Check reports whether a Space that was read from a file is safe to use.
func (s *Space) Check() error {
	if len(s.Fields) == 0 {
		return errors.New("it has no features")
	}
	for i := range s.Fields {
		f := &s.Fields[i]
		switch {
		case f.Kind > feature.Vector || f.Width() == 0:
			return fmt.Errorf("feature %s has an unknown kind or no keys", f.Feature)
		case f.Kind == feature.Vector && !slices.IsSorted(f.Keys):
			return fmt.Errorf("the keys of %s are out of order", f.Feature)
		case len(f.Scales) != 1 && len(f.Scales) != f.Width(), slices.ContainsFunc(f.Scales, Scale.damaged):
			return fmt.Errorf("the scale of %s is damaged", f.Feature)
		}
	}
	if s.PCA != nil {
		return s.PCA.check(s.ColumnCount())
	}
	return nil
}
