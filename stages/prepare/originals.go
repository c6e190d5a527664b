package prepare

import "shoal/stages/feature"

// visit passes each of the field's columns that the user has, counting from the field's first, with its original value.
func (f *boundField) visit(v *feature.Values, use func(i int, x float64)) {
	switch f.Kind {
	case feature.Number:
		use(0, v.Numbers[f.source])
	case feature.Text:
		if i, ok := f.columnOf[v.Texts[f.source]]; ok {
			use(i, 1)
		}
	case feature.Vector:
		for _, entry := range v.Vectors[f.source] {
			if i, ok := f.columnOf[entry.Key]; ok {
				use(i, entry.Value)
			}
		}
	}
}

// Originals passes the user's columns in original units, in rising order. A missing number is NaN and
// a text is 1. Columns that are not passed are 0.
func (e *Encoder) Originals(v *feature.Values, use func(column int, x float64)) {
	for i := range e.fields {
		f := &e.fields[i]
		f.visit(v, func(i int, x float64) { use(f.first+i, x) })
	}
}

// Original returns one column in original units.
func (e *Encoder) Original(v *feature.Values, column int) float64 {
	f := &e.fields[0]
	for i := 1; i < len(e.fields) && e.fields[i].first <= column; i++ {
		f = &e.fields[i]
	}
	switch f.Kind {
	case feature.Number:
		return v.Numbers[f.source]
	case feature.Text:
		if v.Texts[f.source] == f.Keys[column-f.first] {
			return 1
		}
	case feature.Vector:
		for _, entry := range v.Vectors[f.source] {
			if entry.Key == f.Keys[column-f.first] {
				return entry.Value
			}
		}
	}
	return 0
}

// Blank reports whether the user has no text and no vector entry among the space's features, known or not.
func (e *Encoder) Blank(v *feature.Values) bool {
	for i := range e.fields {
		f := &e.fields[i]
		hasText := f.Kind == feature.Text && v.Texts[f.source] != ""
		hasEntry := f.Kind == feature.Vector && len(v.Vectors[f.source]) > 0
		if hasText || hasEntry {
			return false
		}
	}
	return true
}
