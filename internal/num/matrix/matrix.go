// Package matrix holds rows of float32, dense or sparse, as preparation hands them to the models.
package matrix

import (
	"math"
	"slices"

	"shoal/internal/num/simd"
)

// Row is a view of one row. A dense row has a nil Index and one Value for each column.
// A sparse row has one Value for each Index; its indexes ascend. The zero Row is all zeros.
type Row struct {
	Index []int32
	Value []float32
}

// Matrix is a list of rows. Its fields are exported so that it round-trips through JSON.
type Matrix struct {
	Rows int `json:"rows"`
	Cols int `json:"cols"`
	// Values holds the rows one after another. They must be finite.
	Values []float32 `json:"values"`
	// Index holds the column of each value, when the matrix is sparse.
	Index []int32 `json:"index,omitempty"`
	// Starts is nil when the matrix is dense. Otherwise row i is Values[Starts[i]:Starts[i+1]].
	Starts []int `json:"starts,omitempty"`
}

// NewDense returns a dense matrix of zeros. Fill it through Row, or start with no rows and Append.
func NewDense(rows, cols int) *Matrix {
	return &Matrix{Rows: rows, Cols: cols, Values: make([]float32, rows*cols)}
}

// NewSparse returns a sparse matrix with no rows.
func NewSparse(cols int) *Matrix {
	return &Matrix{Cols: cols, Starts: []int{0}}
}

// Sparse reports whether m stores only the entries that its rows list.
func (m *Matrix) Sparse() bool { return m.Starts != nil }

// Row returns a view of row i; writing to its values changes m.
func (m *Matrix) Row(i int) Row {
	if m.Starts == nil {
		return Row{Value: m.Values[i*m.Cols : (i+1)*m.Cols : (i+1)*m.Cols]}
	}
	from, to := m.Starts[i], m.Starts[i+1]
	return Row{Index: m.Index[from:to:to], Value: m.Values[from:to:to]}
}

// Append adds a copy of r, in m's own form.
func (m *Matrix) Append(r Row) {
	m.Rows++
	switch {
	case !m.Sparse():
		m.Values = append(m.Values, make([]float32, m.Cols)...)
		r.CopyTo(m.Row(m.Rows - 1).Value)
		return
	case r.Index != nil:
		m.Index = append(m.Index, r.Index...)
		m.Values = append(m.Values, r.Value...)
	default:
		for col, v := range r.Value {
			if v != 0 {
				m.Index = append(m.Index, int32(col))
				m.Values = append(m.Values, v)
			}
		}
	}
	m.Starts = append(m.Starts, len(m.Values))
}

// Select returns a copy of the given rows, in that order.
func (m *Matrix) Select(rows []int) *Matrix {
	if !m.Sparse() {
		out := NewDense(len(rows), m.Cols)
		for to, from := range rows {
			copy(out.Values[to*m.Cols:], m.Row(from).Value)
		}
		return out
	}
	entries := 0
	for _, i := range rows {
		entries += m.Starts[i+1] - m.Starts[i]
	}
	out := NewSparse(m.Cols)
	out.Values = make([]float32, 0, entries)
	out.Index = make([]int32, 0, entries)
	out.Starts = slices.Grow(out.Starts, len(rows))
	for _, i := range rows {
		out.Append(m.Row(i))
	}
	return out
}

// Clone returns a copy that shares nothing with m.
func (m *Matrix) Clone() *Matrix {
	return &Matrix{m.Rows, m.Cols, slices.Clone(m.Values), slices.Clone(m.Index), slices.Clone(m.Starts)}
}

// Normalize scales every row to unit length. Rows of zeros stay as they are.
func (m *Matrix) Normalize() {
	for i := range m.Rows {
		m.Row(i).Normalize()
	}
}

// Column returns the column of r.Value[i].
func (r Row) Column(i int) int {
	if r.Index == nil {
		return i
	}
	return int(r.Index[i])
}

// At returns the value in a column.
func (r Row) At(column int) float32 {
	if r.Index == nil && column < len(r.Value) {
		return r.Value[column]
	}
	if i, found := slices.BinarySearch(r.Index, int32(column)); found {
		return r.Value[i]
	}
	return 0
}

// CopyTo writes r into dense, which has one element for each column.
func (r Row) CopyTo(dense []float32) {
	if r.Index == nil {
		clear(dense[copy(dense, r.Value):])
		return
	}
	clear(dense)
	for i, col := range r.Index {
		dense[col] = r.Value[i]
	}
}

// Dot returns the dot product of r with dense, which has one element for each column.
func (r Row) Dot(dense []float64) float64 {
	sum := 0.0
	for i, x := range r.Value {
		sum += float64(x) * dense[r.Column(i)]
	}
	return sum
}

// AddTo adds weight times r to dense, which has one element for each column.
func (r Row) AddTo(dense []float64, weight float64) {
	if r.Index == nil {
		simd.Accumulate(dense, r.Value, weight)
		return
	}
	for i, col := range r.Index {
		dense[col] += weight * float64(r.Value[i])
	}
}

// SquaredNorm returns the square of r's length.
func (r Row) SquaredNorm() float64 {
	sum := 0.0
	for _, v := range r.Value {
		sum += float64(v) * float64(v)
	}
	return sum
}

// Normalize scales r to unit length, unless it is all zeros.
func (r Row) Normalize() {
	norm := math.Sqrt(r.SquaredNorm())
	if norm == 0 {
		return
	}
	scale := 1 / norm
	for i, v := range r.Value {
		r.Value[i] = float32(float64(v) * scale)
	}
}

// SquaredDistance returns the squared Euclidean distance between two rows of either form.
func SquaredDistance(a, b Row) float64 {
	sum := 0.0
	i, j := 0, 0
	for i < len(a.Value) && j < len(b.Value) {
		gap := 0.0
		colA, colB := a.Column(i), b.Column(j)
		if colA <= colB {
			gap = float64(a.Value[i])
			i++
		}
		if colB <= colA {
			gap -= float64(b.Value[j])
			j++
		}
		sum += gap * gap
	}
	return sum + Row{Value: a.Value[i:]}.SquaredNorm() + Row{Value: b.Value[j:]}.SquaredNorm()
}
