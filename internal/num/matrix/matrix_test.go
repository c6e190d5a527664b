package matrix

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"testing"
)

var table = [][]float32{{0, 3, 0, 4}, {0, 0, 0, 0}, {1, 0, 0, -2}}

func bothForms() []*Matrix {
	forms := []*Matrix{NewDense(0, 4), NewSparse(4)}
	for _, m := range forms {
		for _, values := range table {
			m.Append(Row{Value: values})
		}
	}
	return forms
}

func expand(m *Matrix) (rows [][]float32) {
	for i := range m.Rows {
		rows = append(rows, slices.Repeat([]float32{9}, m.Cols))
		m.Row(i).CopyTo(rows[i])
	}
	return rows
}

func TestRowsSurviveAChangeOfForm(t *testing.T) {
	for _, from := range bothForms() {
		for _, to := range []*Matrix{NewDense(0, 4), NewSparse(4)} {
			for i := range from.Rows {
				to.Append(from.Row(i))
			}
			if got := expand(to); !reflect.DeepEqual(got, table) {
				t.Errorf("sparse %v to sparse %v: got %v", from.Sparse(), to.Sparse(), got)
			}
		}
	}
}

func TestCopiesShareNothing(t *testing.T) {
	for _, m := range bothForms() {
		selected, cloned := m.Select([]int{2, 1, 2}), m.Clone()
		clear(m.Values)
		if got := expand(selected); !reflect.DeepEqual(got, [][]float32{table[2], table[1], table[2]}) {
			t.Errorf("selected %v", got)
		}
		if got := expand(cloned); !reflect.DeepEqual(got, table) || cloned.Sparse() != m.Sparse() {
			t.Errorf("cloned %v", got)
		}
	}
}

func TestJSONKeepsTheForm(t *testing.T) {
	for _, m := range append(bothForms(), NewSparse(4)) {
		text, err := json.Marshal(m)
		var back Matrix
		if err != nil || json.Unmarshal(text, &back) != nil || !reflect.DeepEqual(&back, m) {
			t.Errorf("%s came back as %+v (%v)", text, back, err)
		}
	}
}

func TestNormalizeLeavesZeroRows(t *testing.T) {
	for _, m := range bothForms() {
		m.Normalize()
		for i, want := range []float64{1, 0, 1} {
			if got := m.Row(i).SquaredNorm(); !(math.Abs(got-want) < 1e-6) {
				t.Errorf("row %d has squared length %v", i, got)
			}
		}
	}
}

func TestSquaredDistanceAcrossForms(t *testing.T) {
	want := [][]float64{{0, 25, 46}, {25, 0, 5}, {46, 5, 0}}
	for _, a := range bothForms() {
		for _, b := range bothForms() {
			for i := range a.Rows {
				for j := range b.Rows {
					if got := SquaredDistance(a.Row(i), b.Row(j)); got != want[i][j] {
						t.Errorf("rows %d and %d are %v apart, want %v", i, j, got, want[i][j])
					}
				}
			}
		}
	}
}
