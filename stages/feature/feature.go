// Package feature holds the values that aggregation hands to the models.
package feature

import (
	"slices"
	"strings"
)

// Kind is the shape of a feature's value.
type Kind uint8

// The kinds. A Vector comes from the `by` modifier.
const (
	Number Kind = iota
	Text
	Vector
)

// Column says where a feature is in Values: at Index of the slice for its Kind.
type Column struct {
	Name  string
	Kind  Kind
	Index int
}

// Schema lists a pipeline's features in the order of its spec.
type Schema []Column

// Find returns the column with the given name.
func (s Schema) Find(name string) (Column, bool) {
	i := slices.IndexFunc(s, func(c Column) bool { return c.Name == name })
	if i < 0 {
		return Column{}, false
	}
	return s[i], true
}

// Entry is one element of a sparse vector.
type Entry struct {
	Key   string
	Value float64
}

// Values are one user's features at one time, in original units.
type Values struct {
	// Active is false when none of the user's events, labels apart, can affect a feature.
	Active bool
	// Numbers are finite, or NaN where missing.
	Numbers []float64
	// Texts are empty where missing.
	Texts []string
	// Vectors have finite values and are sorted by key.
	Vectors [][]Entry

	// Sums is nil unless the values were derived for scoring alone. It then holds the sums of each Projection, and
	// the Vectors that no model reads whole are left empty. Filled says of each projected one whether it has an entry.
	Sums   [][]float64
	Filled []bool
}

// Clone returns a copy that shares nothing with v. Values derived from a row point into
// buffers that the next row reuses, strings included, so whatever keeps them must clone them.
func (v *Values) Clone() Values {
	out := Values{
		Active:  v.Active,
		Numbers: slices.Clone(v.Numbers),
		Texts:   slices.Clone(v.Texts),
		Vectors: slices.Clone(v.Vectors),
	}
	for i, text := range out.Texts {
		out.Texts[i] = strings.Clone(text)
	}
	for i, vector := range out.Vectors {
		out.Vectors[i] = slices.Clone(vector)
		for j := range vector {
			out.Vectors[i][j].Key = strings.Clone(vector[j].Key)
		}
	}
	return out
}

// User is one member of a sample.
type User struct {
	ID string
	Values
}

// Example is a labelled user, with the features that they had when the label was given.
type Example struct {
	User
	// At is the label's event time, in microseconds since the Unix epoch.
	At int64
}
