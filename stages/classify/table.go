// Package classify learns cost-sensitive classes from labelled users and keeps them current.
//
// Fit trains a Model, Retrain decides every interval whether to replace it, and a Predictor applies it.
package classify

import (
	"math"
	"slices"

	"shoal/internal/num"
)

// Table holds dense rows one after another. Values are finite, or NaN where missing.
type Table struct {
	Columns []string
	Values  []float32
}

// Cell converts a number for a Table, holding those too large for it at the largest that fits.
func Cell(x float64) float32 {
	return float32(max(-math.MaxFloat32, min(x, math.MaxFloat32)))
}

// Len returns the number of rows.
func (t Table) Len() int {
	if len(t.Columns) == 0 {
		return 0
	}
	return len(t.Values) / len(t.Columns)
}

// Row returns row i, without copying it.
func (t Table) Row(i int) []float32 {
	width := len(t.Columns)
	return t.Values[i*width : (i+1)*width : (i+1)*width]
}

// Pick copies the given rows.
func (t Table) Pick(rows []int) Table {
	values := make([]float32, 0, len(rows)*len(t.Columns))
	for _, i := range rows {
		values = append(values, t.Row(i)...)
	}
	return Table{t.Columns, values}
}

// Align arranges t by the given columns. One that t lacks is zero, like an application that nobody used.
func (t Table) Align(columns []string) Table {
	if slices.Equal(t.Columns, columns) {
		return t
	}
	out, from := Table{columns, make([]float32, t.Len()*len(columns))}, positions(t.Columns, columns)
	for i := range t.Len() {
		row, aligned := t.Row(i), out.Row(i)
		for j, source := range from {
			if source >= 0 {
				aligned[j] = row[source]
			}
		}
	}
	return out
}

// positions returns the index in have of each wanted name, or -1.
func positions(have, wanted []string) []int {
	after := make(map[string]int, len(have))
	for j, name := range have {
		after[name] = j + 1
	}
	found := make([]int, len(wanted))
	for j, name := range wanted {
		found[j] = after[name] - 1
	}
	return found
}

// Examples are labelled rows.
type Examples struct {
	Table
	Labels []string
	// Users is optional. Rows of one user are held out together.
	Users []string
	// Times is optional: when each label was given, in microseconds. Older examples weigh less.
	Times []int64
}

// Pick copies the given examples.
func (e Examples) Pick(rows []int) Examples {
	return Examples{
		Table:  e.Table.Pick(rows),
		Labels: pickOptional(e.Labels, rows),
		Users:  pickOptional(e.Users, rows),
		Times:  pickOptional(e.Times, rows),
	}
}

// pickOptional is num.Pick for a list that may be absent.
func pickOptional[T any](values []T, rows []int) []T {
	if len(values) == 0 {
		return nil
	}
	return num.Pick(values, rows)
}

func isMissing(x float32) bool { return math.IsNaN(float64(x)) }
