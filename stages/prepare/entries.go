package prepare

import "shoal/stages/feature"

// Sparse reports whether a row holds only the columns that its user has, so that each vector entry adds one cell.
func (e *Encoder) Sparse() bool { return e.sparse }

// Entries returns a function that gives one entry's cell in a sparse row. vector is the Index of its feature,
// which must be one of the space's. known is false for a key that has no column.
func (e *Encoder) Entries(vector int) func(key string, value float64) (column int, cell float32, known bool) {
	var f *boundField
	for i := range e.fields {
		if e.fields[i].Kind == feature.Vector && e.fields[i].source == vector {
			f = &e.fields[i]
		}
	}
	return func(key string, value float64) (int, float32, bool) {
		i, known := f.columnOf[key]
		if !known {
			return 0, 0, false
		}
		return f.first + i, f.Scale(i).applyOrFill(value), true
	}
}
