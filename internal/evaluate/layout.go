package evaluate

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"shoal/internal/files"
	"shoal/internal/tabular"
	"shoal/stages/classify"
)

// maxCategories is the most values that a text column may have and still be a feature.
const maxCategories = 64

// Roles names the columns that are not features.
type Roles struct {
	Label string
	// Group, if set, identifies the user: rows that share it are never split between training and testing.
	Group  string
	Ignore []string
}

// Layout says how a file's columns become examples. It is learned from the training file, and also reads a test file.
type Layout struct {
	label, group string
	features     []featureColumn
	// LeftOut lists the ids, and the text columns that have too many values, or too few, to learn from.
	LeftOut []string
}

// featureColumn gives one feature, or if it is text, one of 0 or 1 for each of its categories.
type featureColumn struct {
	name       string
	categories []string
}

// NewLayout takes every column that has no role as a feature.
func NewLayout(t *files.Table, roles Roles) (*Layout, error) {
	l := &Layout{label: roles.Label, group: roles.Group}
	taken := map[*files.Column]bool{}
	named := append([]string{roles.Label}, roles.Ignore...)
	if roles.Group != "" {
		named = append(named, roles.Group)
	}
	for _, name := range named {
		column, err := t.Column(name)
		if err != nil {
			return nil, err
		}
		taken[column] = true
	}
	for _, column := range t.Columns {
		if taken[column] || column.Name == "" { // an unnamed column is a data frame's index
			continue
		}
		if err := l.add(column, t.Rows()); err != nil {
			return nil, err
		}
	}
	if len(l.features) == 0 {
		return nil, fmt.Errorf("%s has no column to learn from: features are numbers, or texts with up to %d values",
			t.Name, maxCategories)
	}
	return l, nil
}

// add takes a column as a number or as categories, or leaves it out.
func (l *Layout) add(column *files.Column, rows int) error {
	numbers, err := column.Numbers()
	isText := errors.Is(err, files.ErrNotNumeric)
	if err != nil && !isText {
		return err
	}
	kind := tabular.KindOf(column, numbers)
	var categories []string
	if isText || kind == tabular.Code {
		categories = categoriesOf(column, rows)
	}
	switch {
	case isText && categories == nil, !isText && kind == tabular.ID:
		l.LeftOut = append(l.LeftOut, column.Name)
	case !isText && len(categories) <= 2:
		// One number holds two codes as well as two columns would.
		l.features = append(l.features, featureColumn{name: column.Name})
	default:
		l.features = append(l.features, featureColumn{column.Name, categories})
	}
	return nil
}

// categoriesOf returns nil for a column that is empty, or is more like an id than a category.
func categoriesOf(column *files.Column, rows int) []string {
	seen := map[string]bool{}
	for row := range rows {
		if !column.Missing(row) {
			seen[column.Text(row)] = true
		}
		if len(seen) > min(maxCategories, rows/2) {
			return nil
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// Features returns the number of the file's columns that are learned from.
func (l *Layout) Features() int { return len(l.features) }

// Training reads a file in which every row must have a label.
func (l *Layout) Training(t *files.Table) (e classify.Examples, err error) {
	if e.Table, err = l.values(t); err != nil {
		return e, err
	}
	if e.Labels, err = texts(t, l.label); err != nil {
		return e, err
	}
	if row := slices.Index(e.Labels, ""); row >= 0 {
		return e, fmt.Errorf("%s:%d: the label %q is empty; fill it in, or remove the row", t.Name, t.Lines[row], l.label)
	}
	if l.group != "" {
		e.Users, err = texts(t, l.group)
		for row, user := range e.Users {
			// A row with no user is one of its own. Cells are trimmed, so no real one starts with a space.
			if user == "" {
				e.Users[row] = " " + strconv.Itoa(row)
			}
		}
	}
	return e, err
}

// Testing reads a file that needs no labels. They are nil unless every row has one.
func (l *Layout) Testing(t *files.Table) (e classify.Examples, err error) {
	if labels, err := texts(t, l.label); err == nil && !slices.Contains(labels, "") {
		e.Labels = labels
	}
	e.Table, err = l.values(t)
	return e, err
}

func texts(t *files.Table, name string) ([]string, error) {
	column, err := t.Column(name)
	if err != nil {
		return nil, err
	}
	values := make([]string, t.Rows())
	for row := range values {
		values[row] = column.Text(row)
	}
	return values, nil
}

func (l *Layout) values(t *files.Table) (out classify.Table, err error) {
	for _, f := range l.features {
		if f.categories == nil {
			out.Columns = append(out.Columns, f.name)
		}
		for _, category := range f.categories {
			out.Columns = append(out.Columns, fmt.Sprintf("%s[%q]", f.name, category))
		}
	}
	out.Values = make([]float32, t.Rows()*len(out.Columns))
	at := 0
	for _, f := range l.features {
		column, err := t.Column(f.name)
		if err == nil {
			err = f.fill(out, at, column)
		}
		if err != nil {
			return out, err
		}
		at += max(1, len(f.categories))
	}
	return out, nil
}

func (f featureColumn) fill(out classify.Table, at int, column *files.Column) error {
	if f.categories != nil {
		for row := range out.Len() {
			if i, found := slices.BinarySearch(f.categories, column.Text(row)); found {
				out.Row(row)[at+i] = 1
			}
		}
		return nil
	}
	numbers, err := column.Numbers()
	if errors.Is(err, files.ErrNotNumeric) && isBlank(column, out.Len()) {
		numbers = slices.Repeat([]float64{math.NaN()}, out.Len())
		err = nil
	}
	for row, x := range numbers {
		out.Row(row)[at] = classify.Cell(x)
	}
	return err
}

func isBlank(column *files.Column, rows int) bool {
	for row := range rows {
		if !column.Missing(row) {
			return false
		}
	}
	return true
}
