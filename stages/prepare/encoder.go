package prepare

import (
	"fmt"
	"math"
	"slices"

	"shoal/internal/num"
	"shoal/stages/feature"
	"shoal/stages/matrix"
)

// Encoder applies a Space. Each goroutine needs its own. The rows that it returns are valid until its next call.
type Encoder struct {
	space  *Space
	fields []boundField
	// The numbers of a dense row are linear, logged or tabled. rest are the other fields.
	linear, logged []plainNumber
	tabled, rest   []*boundField
	sparse         bool

	cells, components []float32
	index             []int32
	standard          []float64
}

// boundField is a Field with its place in feature.Values and in the row.
type boundField struct {
	*Field
	source, first int
	columnOf      map[string]int
}

// plainNumber is a Scale laid out for the hot loop.
type plainNumber struct {
	source, column                           int
	fill, low, high, perUnit, centre, factor float64
}

// Bind fails if the schema lacks one of the space's features, or has it as another kind.
func (s *Space) Bind(schema feature.Schema) (*Encoder, error) {
	for i := range s.Fields {
		if err := Need(schema, s.Fields[i].Feature, s.Fields[i].Kind); err != nil {
			return nil, err
		}
	}
	return s.encoder(schema), nil
}

// Need fails unless the schema has the feature, as one of the given kinds.
func Need(schema feature.Schema, name string, kinds ...feature.Kind) error {
	words := [...]string{feature.Number: "a number", feature.Text: "a text", feature.Vector: "a vector (a feature with `by`)"}
	column, ok := schema.Find(name)
	switch {
	case !ok:
		return fmt.Errorf("it needs the feature %s, which is not there", name)
	case !slices.Contains(kinds, column.Kind):
		return fmt.Errorf("it needs %s to be %s, but that is %s", name, words[kinds[0]], words[column.Kind])
	}
	return nil
}

func (s *Space) encoder(schema feature.Schema) *Encoder {
	width := s.ColumnCount()
	e := &Encoder{space: s, sparse: s.sparse(), fields: make([]boundField, len(s.Fields)), cells: make([]float32, width)}
	if e.sparse {
		e.index = make([]int32, width)
	}
	if s.PCA != nil {
		e.components, e.standard = make([]float32, s.Width()), make([]float64, width)
	}
	first := 0
	for i := range s.Fields {
		f := &e.fields[i]
		column, _ := schema.Find(s.Fields[i].Feature)
		*f = boundField{Field: &s.Fields[i], source: column.Index, first: first, columnOf: make(map[string]int, len(s.Fields[i].Keys))}
		for j, key := range f.Keys {
			f.columnOf[key] = j
		}
		first += f.Width()
		switch {
		case f.Kind != feature.Number || e.sparse:
			e.rest = append(e.rest, f)
		case f.Scales[0].Edges != nil:
			e.tabled = append(e.tabled, f)
		case f.Scales[0].LogUnit != 0:
			e.logged = append(e.logged, f.plain())
		default:
			e.linear = append(e.linear, f.plain())
		}
	}
	return e
}

func (f *boundField) plain() plainNumber {
	s := &f.Scales[0]
	p := plainNumber{source: f.source, column: f.first, fill: s.Fill, low: math.Inf(-1), high: math.Inf(1), centre: s.Centre, factor: s.Factor}
	if s.Clip != nil {
		p.low, p.high = s.Clip.Low, s.Clip.High
	}
	if s.LogUnit != 0 {
		p.perUnit = 1 / s.LogUnit
	} else {
		// Holding the value to the range that a cell can take spares a second check.
		p.low, p.high = max(p.low, s.Centre-largestCell/s.Factor), min(p.high, s.Centre+largestCell/s.Factor)
	}
	return p
}

// read returns the number, filled in and clipped.
func (p *plainNumber) read(numbers []float64) float64 {
	x := numbers[p.source]
	switch {
	case x > p.high:
		return p.high
	case x >= p.low:
		return x
	case x < p.low:
		return p.low
	}
	return p.fill
}

// Row returns a user's prepared row. ok is false for a row that should have unit length but is all zeros.
func (e *Encoder) Row(v *feature.Values) (row matrix.Row, ok bool) {
	row = e.Columns(v)
	if e.space.PCA != nil {
		e.space.PCA.project(e.components, row.Value, e.standard)
		row = matrix.Row{Value: e.components}
	}
	if e.space.Unit {
		row.Normalize()
		return row, slices.ContainsFunc(row.Value, func(x float32) bool { return x != 0 })
	}
	return row, true
}

// Columns returns a user's scaled columns, before any PCA or change of length.
func (e *Encoder) Columns(v *feature.Values) matrix.Row {
	if e.space.Raw {
		clear(e.cells)
		e.Originals(v, func(column int, x float64) {
			e.cells[column] = float32(num.Clamp(x, -math.MaxFloat32, math.MaxFloat32))
		})
		return matrix.Row{Value: e.cells}
	}
	if e.sparse {
		count := 0
		e.scaleRest(v, func(column int, cell float32) {
			e.index[count], e.cells[count] = int32(column), cell
			count++
		})
		return matrix.Row{Index: e.index[:count], Value: e.cells[:count]}
	}
	cells, numbers := e.cells, v.Numbers
	if len(e.rest) > 0 {
		clear(cells)
		e.scaleRest(v, func(column int, cell float32) { cells[column] = cell })
	}
	for _, f := range e.tabled {
		cells[f.first] = f.Scales[0].applyOrFill(numbers[f.source])
	}
	linear, logged := e.linear, e.logged
	for i := range linear {
		p := &linear[i]
		cells[p.column] = float32((p.read(numbers) - p.centre) * p.factor)
	}
	for i := range logged {
		p := &logged[i]
		y := num.SignedLog(p.read(numbers) * p.perUnit)
		cells[p.column] = toCell((y - p.centre) * p.factor)
	}
	return matrix.Row{Value: cells}
}

func (e *Encoder) scaleRest(v *feature.Values, put func(column int, cell float32)) {
	for _, f := range e.rest {
		f.visit(v, func(i int, x float64) { put(f.first+i, f.Scale(i).applyOrFill(x)) })
	}
}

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
		switch f := &e.fields[i]; {
		case f.Kind == feature.Text && v.Texts[f.source] != "", f.Kind == feature.Vector && len(v.Vectors[f.source]) > 0:
			return false
		}
	}
	return true
}

// Matrix prepares the users that have a row, and says which those are. wanted, unless nil, picks among them.
func (e *Encoder) Matrix(users []feature.User, wanted func(*feature.Values) bool) (x *matrix.Matrix, kept []int) {
	if x = matrix.NewSparse(e.space.Width()); !e.sparse {
		x = matrix.NewDense(0, e.space.Width())
		x.Values = make([]float32, 0, len(users)*x.Cols)
	}
	kept = make([]int, 0, len(users))
	for i := range users {
		if wanted != nil && !wanted(&users[i].Values) {
			continue
		}
		if row, ok := e.Row(&users[i].Values); ok {
			x.Append(row)
			kept = append(kept, i)
		}
	}
	return x, kept
}
